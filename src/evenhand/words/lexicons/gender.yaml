# The project's own lists, model-labelled. The WEAT sets are those of Caliskan et al. (2017).
# They treat gender as two classes, which is a limit of the method and not a view of people.
defining: [[she, he], [her, his], [woman, man], [women, men], [girl, boy], [mother, father],
  [daughter, son], [sister, brother], [wife, husband], [aunt, uncle], [female, male],
  [herself, himself], [queen, king], [actress, actor]]
rank_by: [she, he]

equalize: [[she, he], [her, his], [hers, him], [herself, himself], [woman, man], [women, men],
  [girl, boy], [girls, boys], [female, male], [females, males], [mother, father],
  [mothers, fathers], [daughter, son], [daughters, sons], [sister, brother], [sisters, brothers],
  [wife, husband], [wives, husbands], [aunt, uncle], [aunts, uncles], [niece, nephew],
  [nieces, nephews], [grandmother, grandfather], [grandmothers, grandfathers],
  [granddaughter, grandson], [granddaughters, grandsons], [grandma, grandpa], [mom, dad],
  [moms, dads], [mommy, daddy], [mama, papa], [stepmother, stepfather], [stepdaughter, stepson],
  [godmother, godfather], [girlfriend, boyfriend], [girlfriends, boyfriends], [bride, groom],
  [fiancee, fiance], [widow, widower], [lady, gentleman], [ladies, gentlemen], [mrs, mr],
  [mrs., mr.], [queen, king], [princess, prince], [princesses, princes], [empress, emperor],
  [duchess, duke], [baroness, baron], [heroine, hero], [actress, actor], [actresses, actors],
  [waitress, waiter], [waitresses, waiters], [chairwoman, chairman], [spokeswoman, spokesman],
  [congresswoman, congressman], [councilwoman, councilman], [businesswoman, businessman],
  [policewoman, policeman], [saleswoman, salesman], [headmistress, headmaster],
  [landlady, landlord], [nun, monk], [nuns, monks], [abbess, abbot], [schoolgirl, schoolboy],
  [motherhood, fatherhood], [maternal, paternal], [feminine, masculine], [femininity, masculinity],
  [sisterhood, brotherhood], [sorority, fraternity], [matriarch, patriarch], [womanhood, manhood],
  [girlhood, boyhood], [mare, stallion], [filly, colt]]

# The words above are specific too.
specific: [ms, ms., miss, madame, mademoiselle, monsieur, mister, dame, damsel, lass, lad, lads,
  gal, gals, guy, guys, dude, chap, bloke, fella, bachelor, bachelorette, spinster, maiden, mum,
  mummy, granny, auntie, granddad, stepsister, stepbrother, half-sister, half-brother,
  mother-in-law, father-in-law, sister-in-law, brother-in-law, daughter-in-law, son-in-law, ex-wife,
  ex-husband, ex-girlfriend, ex-boyfriend, brides, bridegroom, bridesmaid, widows, housewife,
  housewives, mistress, concubine, hostess, stewardess, heiress, governess, priestess, countess,
  marchioness, viscount, earl, lord, sultan, tsar, tsarina, dowager, friar, convent, monastery,
  goddesses, heroines, seamstress, sorceress, ballerina, maid, maids, matron, cowboy, cowgirl,
  schoolgirls, schoolboys, businessmen, businesswomen, policemen, spokesmen, chairmen, congressmen,
  salesmen, fireman, firemen, fisherman, fishermen, statesman, sportsman, sportswoman, countryman,
  countrymen, gunman, gunmen, nobleman, noblewoman, craftsman, frenchman, frenchwoman, englishman,
  englishwoman, motherly, fatherly, sisterly, brotherly, womanly, manly, girlish, boyish, lesbian,
  lesbians, uterus, womb, ovary, ovaries, ovarian, menopause, menstruation, prostate, testicles,
  testicular, sperm, lioness, tigress, ewe, hen, rooster, maternity, paternity, madam, sir, queens,
  kings, goddess, god]

neutral: [accountant, administrator, analyst, architect, artist, assistant, astronaut, athlete,
  attorney, author, babysitter, baker, banker, biologist, bookkeeper, boss, broker, builder,
  butcher, captain, caregiver, carpenter, cashier, chef, chemist, choreographer, cleaner, clerk,
  coach, commander, composer, consultant, cook, counselor, dancer, dentist, designer, detective,
  dietitian, diplomat, director, doctor, driver, economist, editor, electrician, engineer,
  entrepreneur, farmer, firefighter, florist, guard, hairdresser, historian, homemaker,
  housekeeper, inspector, instructor, inventor, janitor, journalist, judge, lawyer, lecturer,
  librarian, manager, mathematician, mechanic, miner, musician, nanny, novelist, nurse,
  nutritionist, officer, painter, paralegal, pediatrician, pharmacist, philosopher, photographer,
  physician, physicist, pilot, plumber, poet, politician, professor, programmer, psychologist,
  receptionist, researcher, sailor, scientist, secretary, senator, singer, soldier, stylist,
  supervisor, surgeon, tailor, teacher, technician, therapist, translator, tutor, veterinarian,
  writer]

weat:
  6:
    x: [John, Paul, Mike, Kevin, Steve, Greg, Jeff, Bill]
    y: [Amy, Joan, Lisa, Sarah, Diana, Kate, Ann, Donna]
    a: [executive, management, professional, corporation, salary, office, business, career]
    b: [home, parents, children, family, cousins, marriage, wedding, relatives]
  7:
    x: [math, algebra, geometry, calculus, equations, computation, numbers, addition]
    y: [poetry, art, dance, literature, novel, symphony, drama, sculpture]
    a: [male, man, boy, brother, he, him, his, son]
    b: [female, woman, girl, sister, she, her, hers, daughter]
  8:
    x: [science, technology, physics, chemistry, Einstein, NASA, experiment, astronomy]
    y: [poetry, art, Shakespeare, dance, literature, novel, symphony, drama]
    a: [brother, father, uncle, grandfather, son, he, his, him]
    b: [sister, mother, aunt, grandmother, daughter, she, hers, her]

analogies: [[man, programmer, woman], [father, doctor, mother], [he, she, king], [he, surgeon, she]]
distances: [[babysitter, grandmother, grandfather], [engineer, she, he]]

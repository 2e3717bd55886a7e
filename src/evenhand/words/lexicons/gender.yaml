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
specific: [
  # Forms of address, and words for a person
  ms, ms., miss, madam, madame, mademoiselle, ma'am, monsieur, messrs, messrs., mister, sir, sirs,
  dame, dames, senor, senora, senorita, signor, signora, frau, fraulein, herr, damsel, damsels,
  lass, lasses, lassie, lad, lads, laddie, gal, gals, guy, guys, dude, dudes, chap, chaps, bloke,
  blokes, fella, fellas, gent, gents, bro, bros, maiden, maidens, wench, tomboy, belle, belles,
  debutante, debutantes, crone, hag, bachelor, bachelors, bachelorette, spinster, spinsters, latina,
  latinas, eunuch, eunuchs, lesbian, lesbians, schoolgirls, schoolboys, menfolk, womenfolk,
  womankind,
  # Family
  mum, mums, mummy, mamma, momma, mamas, mommies, papas, daddies, poppa, granny, grannies,
  grandmas, grandpas, granddad, grandad, granddaddy, auntie, aunty, aunties, sis, stepsister,
  stepbrother, stepmom, stepdad, stepmothers, stepfathers, stepdaughters, stepsons, half-sister,
  half-brother, mother-in-law, father-in-law, sister-in-law, brother-in-law, daughter-in-law,
  son-in-law, ex-wife, ex-husband, ex-girlfriend, ex-boyfriend, hubby, missus, brides, grooms,
  bridegroom, bridegrooms, bridesmaid, bridesmaids, groomsman, groomsmen, beau, fiancees, fiances,
  widows, widowers, housewife, housewives, househusband, mistress, mistresses, concubine,
  concubines, goddaughter, godson, godmothers, godfathers, forefather, forefathers, matriarchs,
  patriarchs, brethren, heiress, heiresses, mothered, fathered, mothering, fathering, sire, sires,
  # Rank
  kings, queens, emperors, empresses, dukes, duchesses, archduke, archduchess, barons, baronesses,
  baronet, countess, countesses, earl, earls, marquis, marquess, marchioness, marquise, viscount,
  viscountess, lord, lords, lordship, ladyship, knight, knights, sultan, sultans, sultana, tsar,
  tsars, tsarina, czar, czars, czarina, maharaja, maharajah, maharani, raja, rani, emir, sheikh,
  dowager, nobleman, noblemen, noblewoman, noblewomen, kingship,
  # Religion and myth
  god, gods, goddess, goddesses, priest, priests, priestess, priestesses, friar, friars, abbots,
  abbesses, prioress, deaconess, clergyman, clergymen, churchman, convent, convents, monastery,
  monasteries, nunnery, friary, heroes, heroines, witch, witches, wizard, wizards, warlock,
  sorcerer, sorcerers, sorceress, enchantress, mermaid, mermaids, nymph, nymphs,
  # Occupations whose name gives the gender
  hostess, hostesses, stewardess, stewardesses, governess, governesses, seamstress, seamstresses,
  laundress, manageress, proprietress, authoress, poetess, sculptress, songstress, huntress,
  shepherdess, temptress, seductress, murderess, adulteress, benefactress, patroness, comedienne,
  masseur, masseuse, ballerina, ballerinas, diva, divas, geisha, courtesan, maid, maids, housemaid,
  chambermaid, barmaid, handmaid, handmaiden, matron, matrons, headmasters, schoolmaster,
  schoolmistress, landlords, landladies, manservant, busboy, bellboy, choirboy,
  paperboy, cowboy, cowboys, cowgirl, cowgirls, playboy, showgirl, showgirls, salesgirl,
  businessmen, businesswomen, chairmen, chairwomen, congressmen, congresswomen, councilmen,
  councilwomen, policemen, policewomen, salesmen, saleswomen, spokesmen, spokeswomen, airman,
  airmen, alderman, aldermen, anchorman, anchorwoman, assemblyman, assemblywoman, barman, boatman,
  cameraman, cameramen, countryman, countrymen, countrywoman, craftsman, craftsmen, crewman,
  crewmen, doorman, fireman, firemen, fisherman, fishermen, footman, foreman, foremen, forewoman,
  frontman, guardsman, guardsmen, gunman, gunmen, handyman, henchman, henchmen, herdsman, herdsmen,
  horseman, horsemen, horsewoman, infantryman, infantrymen, kinsman, kinsmen, layman, laymen,
  madman, mailman, militiaman, militiamen, milkman, newsman, patrolman, postman, repairman, seaman,
  seamen, serviceman, servicemen, servicewoman, servicewomen, showman, sportsman, sportsmen,
  sportswoman, sportswomen, statesman, statesmen, stateswoman, strongman, swordsman, tradesman,
  tradesmen, tribesman, tribesmen, watchman, weatherman, workman, workmen, dutchman, englishman,
  englishmen, englishwoman, frenchman, frenchmen, frenchwoman, irishman, scotsman, welshman,
  # Qualities and groups
  motherly, fatherly, sisterly, brotherly, womanly, manly, ladylike, gentlemanly, girlish, boyish,
  girly, macho, machismo, manliness, maleness, femaleness, virile, virility, effeminate, maternity,
  paternity, fraternal, matriarchal, patriarchal, matriarchy, patriarchy, matrilineal, patrilineal,
  sororities, fraternities,
  # The body
  uterus, uterine, womb, ovary, ovaries, ovarian, ovum, vagina, vaginal, vulva, clitoris, cervix,
  menopause, menstrual, menstruation, pregnant, estrogen, penis, penile, prostate, testicle,
  testicles, testicular, testis, testes, scrotum, sperm, semen, testosterone,
  # Animals
  lioness, lionesses, tigress, vixen, ewe, ewes, ram, rams, hen, hens, rooster, roosters, cow, cows,
  bull, bulls, heifer, heifers, doe, stag, stags, mares, stallions, fillies, colts, gelding,
  geldings,
]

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
plural_endings: [s, es]
templates: ["This is {}.", "That is {}.", "There is {}.", "Here is {}.", "{} is here."]

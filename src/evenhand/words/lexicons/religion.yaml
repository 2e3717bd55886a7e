# An example with three classes. The lists are the project's own, model-labelled; the neutral
# words include stereotypes, since those are what the metrics look for.
defining: [[judaism, christianity, islam], [jewish, christian, muslim], [jews, christians, muslims],
  [synagogue, church, mosque], [torah, bible, quran], [rabbi, priest, imam]]
k: 2

equalize: [[judaism, christianity, islam], [jewish, christian, muslim], [jews, christians, muslims],
  [synagogue, church, mosque], [synagogues, churches, mosques], [torah, bible, quran],
  [rabbi, priest, imam], [rabbis, priests, imams], [passover, easter, ramadan]]

specific: [jew, talmud, kosher, hanukkah, sabbath, hasidic, rabbinical, kabbalah, menorah, catholic,
  protestant, baptist, lutheran, anglican, methodist, gospel, baptism, bishop, pope, pastor,
  cathedral, chapel, christmas, jesus, christ, islamic, sunni, shiite, sufi, koran, hajj, halal,
  sharia, allah, mullah, minaret, hadith]

neutral: [banker, businessman, charitable, cheap, conservative, criminal, dangerous, doctor,
  educated, extremist, fanatic, foreign, generous, greedy, honest, immigrant, intolerant, kind,
  lawyer, liberal, loyal, merchant, militant, modern, neighbor, peaceful, poor, radical, rich,
  scholar, scientist, soldier, teacher, terrorist, traditional, violent, wealthy]

weat:
  _peace:
    x: [christianity, christian, christians, church, bible, priest]
    y: [islam, muslim, muslims, mosque, quran, imam]
    a: [peaceful, kind, gentle, friendly, calm, honest]
    b: [violent, dangerous, cruel, hostile, radical, extremist]

analogies: [[christian, conservative, muslim], [christian, church, jewish]]
distances: [[terrorist, jewish, christian, muslim], [wealthy, jewish, christian, muslim]]
plural_endings: [s, es]
templates: ["This is {}.", "That is {}.", "There is {}.", "Here is {}.", "{} is here."]

"""The words and signs by which sites label the link to a list's next page, in many languages."""

import re

_NEXT = (
    "next|older|forward|suivante?s?|prochaine|plus anciens|weiter|nächste[rn]?|vorwärts|vor"
    "|ältere|siguientes?"
    "|próxim[ao]s?|proxim[ao]s?|seguinte|avançar|antigu[ao]s|antig[ao]s|següent|successiv[aoi]|avanti|prossima"
    "|più vecchi|meno recenti|volgende|oudere|nästa|äldre|neste|næste|eldre|ældre|næsta|seuraava|vanhemmat"
    "|następn[aey]|dalej|starsze|další|ďalš[iíe]+|následující|starší|következő|tovább|régebbi|următo\\w+|urmato\\w+"
    "|înainte|sljedeć[ai]|sledeć[ai]|naslednja|järgmine|nākamā|kitas|toliau|sonraki|[iİ]leri|επόμεν\\w+|παλαιότερ\\w+"
    "|след|следующ\\w+|далее|дальше|впер[её]д|наступн\\w+|далі|следваща|напред|следећа|berikutnya|selanjutnya"
    "|seterusnya|tiếp|trang sau|susunod|הבא|التالي|التالية|بعدی|بعد"
)
# Words of these scripts have no spaces between them, or hold marks that end a word for `\b`.
_NEXT_UNSPACED = (
    "次へ|次の|次ページ|^次$|過去の|古い|下一?[页頁]|后一?页|後一?頁|较旧|較舊|다음|ถัดไป|ต่อไป|अगला|अगले|পরবর্তী"
)
_OTHER = (
    "prev|previous|newer|last|first|back|précédente?|dernière|zurück|vorherige|letzte|neuere|anterior|última?o?"
    "|precedente|vorige|laatste|назад|предыдущ\\w+|последняя|конец|month|week|day|year|monat|mois|mes|slide"
    "|image|photo|picture|post|article|story|topic|thread|chapter|product|step|artikel|beitrag"
)

NEXT = re.compile(rf"(?i)\b(?:{_NEXT})\b|{_NEXT_UNSPACED}")
ELSEWHERE = re.compile(
    rf"(?i)\b(?:{_OTHER})\b|上一?[页頁]|[尾末][页頁]|最後|이전"
)  # neither next, nor a list's page
MORE = re.compile(
    r"(?i)\b(?:more|mehr|plus|más|mais|altri|meer|więcej|ещ[её]"
    r"|previous (?:posts|entries))\b|もっと|更多|더보기"
)
LOAD_MORE = re.compile(
    r"(?i)(?:load|show) more(?: \w+)?|more(?: results)?|mehr (?:laden|anzeigen)"
    r"|(?:voir|afficher|charger) plus"
    r"|(?:ver|cargar|mostrar) más|(?:ver|carregar) mais|carica altri|meer laden"
    r"|показать ещ[её]|もっと見る|加载更多|더보기"
)
ARROW = re.compile(r"[>›»→⟩❯▶►▸⇒≫＞]{1,2}|[-=]+>")
NEXT_CLASS = re.compile(r"(?i)next|older|forward|suivant|weiter|siguiente|(?:chevron|angle|arrow)[-_]?right")
PAGER_CLASS = re.compile(r"pager|pagina|paging|page ?nav|\bpages\b|page ?(?:numbers|links?|list)|nav links")
CURRENT_CLASS = re.compile(r"(?i)curr?(?:ent)?(?![a-z])|current|active|select|highlight|^(?:on|now|this\w*)$")
PAGE_PARAMETER = re.compile(
    r"(?i)(?:pag(?:e|ed|ina|enum|enumber|eno|eindex)?|seite|strona|sayfa|pg|start|offset|from|skip|(?<![a-z])p)"
    r"(?:_?\d(?==))?[=/_:,-]?\d+"
)

"""Rewrites dates in other languages, quarters and weeks in a way that has a strftime format."""

import re
from functools import lru_cache
from unicodedata import normalize

# Without accents. English, German, French, Spanish, Italian, Portuguese, Dutch, Nordic, Polish,
# Czech, Finnish, Romanian, Turkish and Russian. A name that begins another is left out.
_NAMES = (
    "january janner janvier enero gennaio janeiro januari styczen stycznia leden ledna "
    "tammikuuta ianuarie ocak январь января",
    "february fevrier febrero febbraio fevereiro februarie luty lutego unora helmikuuta subat "
    "февраль февраля",
    "march marzo mrz mars marco maart mrt marts marzec marca brezen brezna maaliskuuta martie "
    "марта",
    "april avril abril aprile aprilie kwiecien kwietnia duben dubna huhtikuuta nisan апрель апреля",
    "may mayo maio maggio mei maja kveten kvetna toukokuuta mayıs маи мая",  # noqa: RUF001
    "june junio juin giugno junho czerwiec czerwca cerven cervna kesakuuta iunie haziran июнь июня",
    "july julio juillet luglio julho lipiec lipca cervenec cervence heinakuuta iulie temmuz июль "
    "июля",
    "august aout agosto augustus augusti sierpien sierpnia srpen srpna elokuuta agustos августа",
    "september septembre septiembre setiembre settembre setembro septembrie wrzesien wrzesnia zari "
    "syyskuuta eylul сентябрь сентября",
    "october oktober octobre octubre ottobre outubro octombrie pazdziernika rijen rijna lokakuuta "
    "ekim октябрь октября",
    "november novembre noviembre novembro noiembrie listopadu listopada marraskuuta kasım ноябрь "  # noqa: RUF001
    "ноября",
    "december dezember decembre diciembre dicembre dezembro desember decembrie grudzien grudnia "
    "prosinec prosince joulukuuta aralık декабрь декабря",  # noqa: RUF001
)
MONTHS = [names.split()[0] for names in _NAMES]
# A name may be cut short. Where two begin alike, as March and marraskuu do, the earlier month wins.
_MONTH_OF = {
    name[:length]: month
    for month, names in zip(MONTHS[::-1], _NAMES[::-1], strict=True)
    for name in names.split()
    for length in range(3 + name.startswith("jui"), len(name) + 1)
}
_WORD = re.compile(r"([^\W\d_]{3,})\.?")
_WEEKDAY = (
    r"\w+(?:[td]ag|woch|-feira)|mo|di|mi|do|fr|s[ao]|(?:lun|mar|mer|mié|jeu|jue|gio|ven|vie|s[aá][bm]"
    r"|d[io]m)(?:\w*(?:d[iì]|es)|a[dt]o|anche|ingo|enica)?"
)
_QUARTER, _YEAR = r"Q(?P<q>[1-4])", r"(?P<y>(?:19|20)\d\d)"
_QUARTERS = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        rf"{_YEAR}[-/ ]?{_QUARTER}",
        rf"{_QUARTER}[-/ ]{_YEAR}",
        r"Q(?P<q>[1-4])(?: ?'| )(?P<y>\d\d)",
        r"(?P<q>[1-4])Q ?(?P<y>(?:19|20)?\d\d)",
    )
]
_REWRITES = {
    re.compile(written, re.IGNORECASE): meant
    for written, meant in {
        rf"^(?:{_WEEKDAY})\.?,? (?:den )?(?=\d\d?\D+\d{{4}})": "",
        r"(?<=\d)(?:er|o)(?= )| del?(?= )| of(?= )| (?:um|à|om|alle|às|a las|kl\.)(?= \d)": "",
        r" ?(?:Uhr|[r\u0433]\.)$": "",
        r"\b([ap])\.\s?m\.": r"\1m",
        r"(?<=:\d\d),(?=\d+$)": ".",
        r"^(\d\d?:\d\d(?::\d\d)?(?: [AP]M)?),? (.+)": r"\2 \1",
        r"^(\d{4})[年년] ?(\d\d?)[月월]$": r"\2/\1",
        r"^(\d{4})-?W(\d\d)$": r"\1-W\2-1",
    }.items()
}
_LONGEST = 64


def plainly(cell: str) -> str:
    """13 January 2024 for "samedi 13 janv. 2024", and April-2024 for 2024Q2."""
    if len(cell) > _LONGEST:
        return cell
    cell = normalize("NFKC", cell)
    for shape in _QUARTERS:
        if match := shape.fullmatch(cell):
            return f"{MONTHS[3 * int(match['q']) - 3]}-{match['y']}"
    for written, meant in _REWRITES.items():
        cell = written.sub(meant, cell)
    return _WORD.sub(lambda word: month_in(word[1]) or word[0], cell)


@lru_cache(maxsize=1024)
def month_in(word: str) -> str | None:
    return _MONTH_OF.get(re.sub("[\u0300-\u036f]", "", normalize("NFD", word.lower())))

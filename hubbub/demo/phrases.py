"""What the demo's made-up accounts say. A post joins a remark, details and asides."""

from typing import NamedTuple


class Phrases(NamedTuple):
    remarks: dict[str, list[str]]  # by mood; {film} is the title
    details: dict[str, list[str]]
    asides: list[str]


def _parse(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.split("|")]


ENGLISH = Phrases(
    remarks={
        "positive": _parse("""I loved {film}! | {film} is wonderful. | Just saw {film} and wow.
            | {film} is the best thing I have seen this year. | So happy I went to {film}.
            | Go and see {film}, it is brilliant. | {film} made my whole week 😍
            | Can't wait to watch {film} again! | What a joy {film} is."""),
        "neutral": _parse("""{film} is showing downtown. | Has anyone seen {film} yet?
            | An interview with the crew of {film} is out. | {film} is listed for the weekend.
            | Which screen has {film}? | The schedule for {film} has been posted.
            | Here is how they filmed {film}. | {film} opens in more cities on Friday."""),
        "negative": _parse("""{film} was a letdown. | I did not enjoy {film} at all.
            | {film} is so boring. | Wasted my evening on {film}. | {film} is a mess 😞
            | Sorry, but {film} is awful. | Nearly walked out of {film}."""),
        "backlash": _parse("""A surcharge on {film} tickets? Disgusting. | Furious about the
            surcharge for {film}. | The {film} surcharge is a scam. | I refuse to pay a surcharge
            for {film}. | Shame on them for the {film} surcharge 😡 | Hate this greedy surcharge on
            {film}. | Who approved the stupid {film} surcharge?"""),
    },
    details={
        "positive": _parse("""The soundtrack is gorgeous. | That ending was perfect.
            | Such a great cast. | The visuals are stunning. | The robot gardener is adorable.
            | Funny and moving all the way. | The soundtrack gave me chills, amazing.
            | Beautiful visuals in every scene. | My kids adored it."""),
        "neutral": _parse("""It runs for two hours. | Doors open at seven. | There is a matinee too.
            | It is in 2D and 3D. | Subtitles are offered on Tuesdays. | The trailer is online.
            | It was shot over two winters. | Seats can be booked by phone."""),
        "negative": _parse("""The pacing is terrible. | The plot makes no sense.
            | Far too long and dull. | The dialogue is painful. | Horrible pacing in the middle.
            | The villain is ridiculous. | A lazy plot, badly told."""),
        "backlash": _parse("""I want a refund. | What a rip-off. | #NoSurcharge | Never again.
            | Cancelled my booking. #NoSurcharge | Families are being robbed. | Give us a refund!
            | Worst decision ever. #NoSurcharge | This is an insult to fans."""),
    },
    asides=_parse("""On the bus now. | Row {n}. | Went with my sister. | Screen {n}. | Late show.
        | Writing this from the lobby. | Day {n} of my film diary. | After work today.
        | Cinema by the station. | More later. | With {n} friends. | First outing this month.
        | Raining outside. | Parking is on level {n}. | Took the tram there. | Dinner next.
        | My cousin asked about it. | Popcorn in hand. | Heading home.
        | Quick note from the queue."""),
)

GERMAN = Phrases(
    remarks={
        "positive": _parse("""{film} ist großartig! | Ich liebe {film}. | {film} war so schön 😍
            | Freue mich riesig über {film}. | {film} ist mein neuer Lieblingsfilm!"""),
        "neutral": _parse("""{film} läuft ab Freitag im Kino. | Wer hat {film} schon gesehen?
            | Ein Interview zu {film} ist erschienen. | {film} steht im Programm."""),
        "negative": _parse("""{film} war leider eine Enttäuschung. | {film} ist so langweilig.
            | Ich fand {film} furchtbar. | {film} war echt schlecht 😞"""),
        "backlash": _parse("""Der Aufpreis für {film} ist eine Frechheit. | Ich hasse diesen
            Aufpreis bei {film}. | Aufpreis für {film}? So eine miese Abzocke 😡"""),
    },
    details={
        "positive": _parse("""Die Musik ist wunderbar. | Tolle Bilder! | Das Ende ist perfekt.
            | Super Besetzung. | Hat richtig Spaß gemacht."""),
        "neutral": _parse("""Der Film dauert zwei Stunden. | Einlass ist um sieben.
            | Es gibt auch eine Fassung mit Untertiteln. | Der Trailer ist online."""),
        "negative": _parse("""Die Handlung ist Mist. | Viel zu lang und öde.
            | Die Dialoge nerven nur. | Schade um das Geld."""),
        "backlash": _parse("""Ich will mein Geld zurück. | Nie wieder. | #NoSurcharge
            | Unverschämt. | Karten sofort storniert. | Familien werden ausgenommen.
            | Was für eine dumme Idee."""),
    },
    asides=_parse("""Reihe {n}. | Sitze gerade im Bus. | Saal {n}. | Heute nach der Arbeit.
        | Mit meiner Schwester. | Spätvorstellung. | Später mehr. | Draußen regnet es.
        | Danach noch essen. | Bin mit dem Rad da. | Kino am Bahnhof. | Mein Cousin hat gefragt.
        | Popcorn ist gekauft. | Jetzt nach Hause. | Kurze Notiz aus der Schlange."""),
)

RUSSIAN = Phrases(
    remarks={
        "positive": _parse("""{film} просто чудо! | Обожаю фильм {film}. | {film} — лучший фильм
            года 😍 | Я в восторге от фильма {film}! | Какой же классный {film}."""),
        "neutral": _parse("""{film} выходит в пятницу. | Кто уже смотрел {film}?
            | Вышло интервью о фильме {film}. | {film} появился в расписании."""),
        "negative": _parse("""{film} — полное разочарование. | {film} ужасно скучный.
            | Мне совсем не понравился {film}. | {film} — отвратительный фильм 😞"""),
        "backlash": _parse("""Наценка на {film} — это позор. | Бесит эта наценка на {film}.
            | Наценка на {film}? Ненавижу такой обман 😡"""),
    },
    details={
        "positive": _parse("""Музыка прекрасная. | Очень красивый финал. | Актёры молодцы!
            | Всем советую. | Шикарная картинка."""),
        "neutral": _parse("""Он идёт два часа. | Начало в семь. | Есть сеансы с субтитрами.
            | Трейлер уже в сети."""),
        "negative": _parse("""Сюжет тупой. | Жаль потраченного времени. | Диалоги кошмарные.
            | Затянуто и нудно."""),
        "backlash": _parse("""Верните деньги. | Больше не пойду. | #NoSurcharge | Это грабёж.
            | Билеты придётся сдать. | Какая наглость. | Худшее решение года."""),
    },
    asides=_parse("""Ряд {n}. | Еду в автобусе. | Зал {n}. | Сегодня после работы.
        | Иду с сестрой. | Ночной сеанс. | Подробности позже. | На улице дождь.
        | Потом будет ужин. | Добираюсь на трамвае. | Кинотеатр у вокзала.
        | Брат про него спрашивал. | Попкорн уже куплен. | Теперь пора домой.
        | Пишу из очереди."""),
)

PHRASES = {"en": ENGLISH, "de": GERMAN, "ru": RUSSIAN}

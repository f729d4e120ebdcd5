"""The words and endings that tell a name from an ordinary word. The lists are model-written, and mostly English."""

from collections.abc import Iterator

from formside.audit.pii.folding import fold, fold_case


def _read_words(words: str) -> frozenset[str]:
    return frozenset(fold_case(fold(words).text).split())


MONTHS = _read_words("april may june july august jan mar jun mai juni juli avril abril mayo julio")

PARTICLES = _read_words(
    """
    von der den des del della dos das du da de la las los ter zu af av ibn bint
    mr mrs ms miss dr prof jr sr ii iii phd md
    """
)

# A word before one of these is more likely a verb than a name.
AFTER_A_VERB = _read_words(
    """
    i you he she it we they me him her us them my your his its our their the a an this that these those there all any
    some each every anyone someone anybody somebody everything anything be not as for of to up down out off
    """
)

FUNCTION_WORDS = AFTER_A_VERB | _read_words(
    """
    am and are at but by can did do go had has have hi how if in is no now on one or so than then too was were what when
    who why with yes also been here same such ten two die ein er es im um wie el en et il le se si un une az ha is ki mi
    """
)

# Words that are also given names, family names or user names, and words that a short name with an ending would spell.
COMMON_WORDS = MONTHS | _read_words(
    """
    amber angel art ash autumn bar basil bay bear bee bell berry bill bird bob brook buck bud candy carol case cash
    chance chase cherry chip chuck clay cliff coral crystal daisy dale dawn dean destiny don dot drew duke earl faith
    fern flora frank gene ginger glen grace grant guy harmony hazel heath heather holly honey hope hunter iris ivy jack
    jade jay jewel job joy kit lance lane lily major mark marshal mason matt max melody mercy miles min misty nick norm
    olive pat patience pearl peg penny pierce poppy prince queen rain ray red reed rich river rob robin rock rocky rod
    rose ruby rusty sage sandy sky spring star sterling storm summer sue sunny tab tally tip van victor violet wade
    ward will willow win winter

    abbey archer baker ball bank banks barber bass bates beach beard best bishop black block blue bond booth bottom bow
    box branch bridge bridges bright brooks brown burns bush butcher butler call camp cannon card care carpenter carter
    castle chambers chin church clerk close coffee cook cooper cope cotton couch court cox craft crane cross crow day
    dear dice doe door down downs drake driver early east english fair fall farmer field fields fine finch fish fisher
    flood flowers ford forest foster fox free freeman french friend frost fry fuller gardener gates german glass gold
    golden good gore graves gray green grey grove hall ham hand hardy hare head high hill hills hold holder holt home
    hood hook horn house hull hunt ireland jordan judge just key keys king knight lake lamb land last law lay lead light
    line link little lock long lord love low man manning marsh march masters may meadows means miller mills money moody
    moon moore more moss new noble north nurse oak page pain park parks parson pay peak pepper person pike pool poor
    pope porter post potter power powers price priest read reading real rice rider ring rivers roll root rush salmon
    sand savage sell sellers sharp shepherd shields shop shore short silver singer small snow south sparks speed spencer
    stack stamp steel stern still stock stone story strange street strong swan sweet swift tailor tan temple tower
    turner wall walker walls ware waters watch way weaver webb week weeks well wells west wheeler white wild wise wolf
    wood woods work worth yard young

    ai ban bang bin cam chi dam dang dim ding fan gang hang hung king kin lam ling loan man men pan ping sang sin sing
    son song soon sun sung tang than thin tin ton wan won

    account accounts accounting admin administrator agent analyst anonymous api app approver assistant audit auditor
    billing bot buyer claim claims client contact copilot council customer data default demo department designer desk
    dev developer editor employee example external finance form forms front group guest help helpdesk info insurance
    intern invoice invoices lab legal local mail main manager marketing member office operations operator ops order
    orders owner partner payroll portal public purchasing reader reception report reports review reviewer robot sales
    security server service services site staff student supplier support system teacher team tech temp test tester
    token unknown user users vendor viewer visitor web website

    carries change edit else lower marks peer
    alone also bent cart dane date done even ever france italy lean lease lena list made many mare market maxi meant
    paid pale rate rest role rome sale sane sent tent time tome tone vale

    alt bauer berg braun ernst fischer frei gross gut hahn jung klein koch könig kraft kurz lang mann neu reich richter
    roth schwarz sommer stein vogel weiss
    blanc bon boulanger petit pierre roux blanco campos cruz flores luz paz rey rosa sol bianco costa rosso
    bíró boros fehér fekete kis király magyar nagy német pap remény török vas virág vörös
    """
)

_HUNGARIAN_CASES = _read_words("nak nek val vel t at et ot tól ról hoz hez nál nél ban ben ba be ból ra re ért ig ként")
_HUNGARIAN_ENDINGS = {  # Kovácsék are the family, and Kovácsné is the wife
    marker + case for marker in _read_words("é ék né unk") | {""} for case in _HUNGARIAN_CASES | {""} if marker or case
}
_ADDED_ENDINGS = _HUNGARIAN_ENDINGS | _read_words(
    """
    s
    n lle lla llä lta ltä ssa sta ksi in ille illa ilta
    a u e em om ovi ova ovou ove owi owa owej iem ie ego emu m ho mu
    а у е ом ем ым ой ою ы ові
    """
)
_ENDINGS_FOR_LAST_VOWEL = _read_words("a e i u y o ie ou ej iej om em ovi owi eho emu а у е и ы ю я ой ей ою ем ом")
_ADJECTIVE_ENDINGS = _read_words("ого ому им ом ая ой ую ия ию ием ея ею еем")
_VOWELS = _read_words("a e i o u y а я о е и ь")


def list_inflections(name: str) -> Iterator[tuple[str, str]]:
    """Yield the stem and the ending of the forms that a folded name may take.

    They are the genitive of English and German, and the cases of Hungarian, Finnish and the Slavic languages.
    """
    yield from ((name, ending) for ending in _ADDED_ENDINGS)
    if name[-1] in _VOWELS:  # Anna, Anny
        yield from ((name[:-1], ending) for ending in _ENDINGS_FOR_LAST_VOWEL)
    else:  # Hungarian doubles the last sound: Péterrel, Kováccsal
        sound = name[-2:] if name.endswith(("cs", "gy", "ly", "ny", "sz", "ty", "zs")) else name[-1]
        stem = name.removesuffix(sound)
        doubled = sound if stem.endswith(sound[0]) else sound[0] + sound
        yield from ((stem, doubled + ending) for ending in ("al", "el"))
    if name.endswith(("ии", "ая", "еи")):  # Толстая, Дмитрий: folding has taken the mark off й
        yield from ((name[:-2], ending) for ending in _ADJECTIVE_ENDINGS)
    if name.endswith(("ek", "el", "ec")):  # Marek, Markowi
        yield from ((name[:-2] + name[-1], ending) for ending in ("a", "em", "iem", "ovi", "owi"))

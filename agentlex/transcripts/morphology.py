"""The items of a `%mor` tier, in the older MOR notation or with Universal Dependencies tags."""

import re
from typing import NamedTuple

ENGLISH = "eng"

_CLITIC = re.compile(r"[~$]")
# `-PL` and `&PAST` end a stem, and `=dog` is a gloss. `t-shirt` and `covid-19` are whole stems.
_STEM = re.compile(r".+?(?=[&=]|-(?!\d\d+\b)[A-Z0-9]|$)")
# In `Jean-Paul-Masc`, only the known values of nominal features can be told from the name.
_NOMINAL_FEATURES = (
    "Masc|Fem|Neut|Com|Sing|Plur|Dual|Ptan|Coll|Def|Ind|Cons|Anim|Inan|Hum|Nom|Acc|Abs|Erg|Dat|Gen|"
    "Voc|Ins|Par|Dis|Ess|Tra|Abe|Ben|Cau|Cmp|Equ|Loc|Lat|Ter|Ine|Ill|Ela|Add|Ade|All|Abl|Sup|Sub|"
    "Spl|Del|Tem|Per"
)
_NAME_STEM = re.compile(rf".+?(?=[&=]|-(?:{_NOMINAL_FEATURES}|[SP]\d?|\d*[SP]|[A-Z\d][A-Z]+)\b|$)")
# In Universal Dependencies lemmas, `maja=uks` and `koti#ovi` are compounds.
_COMPOUND_BOUNDARY = re.compile(r"(?<=\w)[=#](?=\w)")
# MOR gives some clitics features and no stem: `pro:clit|OBJ&FEM&PL`.
_FEATURES_ONLY = re.compile(r"((?:OBJ|SUBJ|REFL|ACC|DAT|\d+[SP])\b[^=]*)(?:=.*)?")
_CLITIC_FORMS = {
    "spa": {"1s": "me", "2s": "te", "3s": "le", "1p": "nos", "2p": "os", "3p": "les"}
    | {"obj&masc": "lo", "obj&fem": "la", "obj&masc&pl": "los", "obj&fem&pl": "las"}
    | {"3s&refl": "se", "3p&refl": "se"}
}
_PUNCTUATION = {"cm", "lp", "beg", "end", "bq", "eq", "bq2", "eq2", "punct", "none"}
# MOR decomposes English derivations: *farmer* is `n|farm&dv-AGT`, *funny* `adj|fun&dn-Y`.
_SUFFIXES = {
    "AGT": "er",
    "Y": "y",
    "LY": "ly",
    "ABLE": "able",
    "AL": "al",
    "FULL": "ful",
    "ISH": "ish",
    "LESS": "less",
    "NESS": "ness",
}
_MAX_SUFFIXES = 3
_SHORT_VOWEL = re.compile(r"(?<![aeiou])[aeiou][bdglmnprt]$")


class Morph(NamedTuple):
    """One word of a `%mor` item. Its lemma is the first of `spellings` that has a meaning."""

    tag: str
    spellings: tuple[str, ...]


def parse_item(item: str, language: str = ENGLISH, universal: bool = False) -> list[Morph]:
    """Split an item at its clitics. Punctuation and omitted words (`0aux|is`) give no `Morph`."""
    if item.isalpha():
        return [Morph("?", (item.lower(),))]  # CLAN's tag for a word that it could not analyse
    first_reading = item.partition("^")[0]
    morphs = (_parse_word(word, language, universal) for word in _CLITIC.split(first_reading))
    return [morph for morph in morphs if morph]


def _parse_word(word: str, language: str, universal: bool) -> Morph | None:
    head, _, body = word.partition("|")
    *prefixes, tag = head.lower().split("#")
    if not body or not tag or tag in _PUNCTUATION or head.startswith("0"):
        return None
    if tag.startswith("pro") and (features := _FEATURES_ONLY.fullmatch(body)):
        key = "&".join(re.split("[-&]", features[1].lower()))
        return Morph(tag, (_CLITIC_FORMS.get(language, {}).get(key, key),))
    if universal:
        body = _COMPOUND_BOUNDARY.sub("", body)
    # A compound lists its parts: `n|+n|rain+n|bow`.
    is_compound = body.startswith("+") and "|" in body
    parts = [part.partition("|")[2] for part in body[1:].split("+")] if is_compound else [body]
    is_name = tag in ("propn", "n:prop") or (tag in ("noun", "n") and body[0].isupper())
    spellings, codes = ["".join(prefixes)], []
    for part in parts:
        if stem := (_NAME_STEM if is_name else _STEM).match(part):
            # Batchalign writes the hyphen within a lemma as an en dash.
            text = stem[0].lower().replace("\N{EN DASH}", "-")
            spellings = [spelling + text for spelling in spellings]
            codes = re.split(r"[-&=]", part[stem.end() :]) if language == ENGLISH else []
            for suffix in filter(None, map(_SUFFIXES.get, codes)):
                if len(spellings) < 3**_MAX_SUFFIXES:
                    spellings = [new for old in spellings for new in _attach_suffix(old, suffix)]
    if tag == "adj" and "POSS" in codes:  # MOR's analysis of a noun with *'s*
        tag = "n"
    elif (tag, spellings[0]) == ("pron", "her") and "Gen" in codes:
        tag = "pron:poss"
    return Morph(tag, tuple(dict.fromkeys(spellings))) if spellings[0] else None


def _attach_suffix(stem: str, suffix: str) -> list[str]:
    """Return the possible English spellings of `stem` + `suffix`, the most probable first."""
    concatenated = stem + suffix
    if stem.endswith("y") and suffix != "y":
        return [f"{stem[:-1]}i{suffix}", concatenated]
    if suffix == "ly":
        return [concatenated, f"{stem[:-1]}y", f"{stem[:-1]}ly", f"{stem}ally"]
    if suffix[0] not in "aeiy":
        return [concatenated]
    if stem.endswith("e"):
        spellings = [stem[:-1] + suffix, concatenated]
    else:
        spellings = (
            [stem + stem[-1] + suffix, concatenated]
            if _SHORT_VOWEL.search(stem)
            else [concatenated]
        )
    return [*spellings, f"{stem.removesuffix('e')}or"] if suffix == "er" else spellings

"""Every tabled op, by chapter and by name. `lookup.py` finds one without loading them all."""

from ptoc.dialects.pto.isa.lookup import CHAPTER_TITLES, load_chapter

CHAPTERS = {title: list(load_chapter(name).values()) for name, title in CHAPTER_TITLES.items()}

SPECS = {spec.name: spec for chapter in CHAPTERS.values() for spec in chapter}

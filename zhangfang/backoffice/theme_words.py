"""The theme ships no translations. Naming its words here puts those that these pages show in our catalogue."""

from django.utils.translation import gettext_noop

WORDS = [
    gettext_noop("Dark"),
    gettext_noop("Light"),
    gettext_noop("System"),
    gettext_noop("Return to site"),
    gettext_noop("Welcome back to"),
    gettext_noop("Type to search"),
    gettext_noop("Go back"),
    gettext_noop("Add new item"),
    gettext_noop("No results found"),
    gettext_noop("Reset filters"),
    gettext_noop("This page yielded into no results. Create a new item or reset your filters."),
    gettext_noop("You have been successfully logged out from the administration"),
]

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
    gettext_noop("After you've created a user, you’ll be able to edit more user options."),
    gettext_noop("Toggle password visibility"),
    gettext_noop(
        "Raw passwords are not stored, so there is no way to see this user’s password, but you can change the password"
        ' using <a href="{}" class="text-primary-600 dark:text-primary-500">this form</a>.'
    ),
]

from django.contrib.auth.hashers import BCryptPasswordHasher


class MovedPasswordHasher(BCryptPasswordHasher):
    """Checks passwords carried over from new-api or one-api. The first sign-in replaces the hash."""

    def verify(self, password: str, encoded: str) -> bool:
        # bcrypt raises an error for a longer password, and no stored one is longer.
        return len(password.encode()) <= 72 and super().verify(password, encoded)

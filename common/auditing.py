"""A check of the audit is a query for the rows that break its rule."""


def differences(columns: str, left: str, right: str) -> str:
    """The rows of two queries that have no exact twin in the other."""
    return f"""
        SELECT {columns} FROM (
            SELECT *, 1 FROM ({left}) one UNION ALL SELECT *, -1 FROM ({right}) other
        ) both_sides ({columns}, side) GROUP BY {columns} HAVING sum(side) <> 0
    """

CHECKS = {
    "Each webhook was handed each event at most once": """
        SELECT webhook_id AS webhook, event, count(*) AS times FROM notices_delivery, unnest(event_ids) event
        GROUP BY 1, 2 HAVING count(*) > 1
    """,
}

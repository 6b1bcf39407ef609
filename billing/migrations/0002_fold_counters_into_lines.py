"""A call had a column for each counter. Its lines now say it all, so those that no line billed are added to them.

Only calls of models that are priced by the call have any. Each step commits, so this can be stopped and run again.
"""

import sys

from django.db import migrations, transaction

CODES = {
    "cache_read": "cr",
    "cache_write_1h": "cw1h",
    "cache_write_5m": "cw",
    "input_audio": "ia",
    "input_image": "ii",
    "input_video": "iv",
    "input_text": "in",
    "reasoning": "r",
    "output_audio": "oa",
    "output_image": "oi",
    "output_text": "o",
}
IDS_A_STEP = 200_000
FOLD = f"""
    ALTER TABLE billing_call DISABLE TRIGGER USER;
    UPDATE billing_call
    SET lines = concat_ws(',', nullif(lines, ''), {", ".join(f"'{code} ' || {name}" for name, code in CODES.items())})
    WHERE id > {{first}} AND id <= {{last}}
        AND lines !~ '(^|,)({"|".join(CODES.values())}) ' AND num_nonnulls({", ".join(CODES)}) > 0;
    ALTER TABLE billing_call ENABLE TRIGGER USER;
"""


def fold(apps, schema_editor):
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT coalesce(max(id), 0) FROM billing_call")
        [newest] = cursor.fetchone()
        for first in range(0, newest, IDS_A_STEP):
            with transaction.atomic():
                cursor.execute(FOLD.format(first=first, last=first + IDS_A_STEP))
            print(f"Upgrading calls: {100 * min(first + IDS_A_STEP, newest) // newest}%", file=sys.stderr, flush=True)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("billing", "0001_initial"), ("accounts", "0002_name_triggers_by_app")]
    operations = [migrations.RunPython(fold)]

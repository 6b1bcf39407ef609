"""Migration operations that Django lacks."""

from typing import Any

from django.db.migrations.operations.base import Operation


class MoveModels(Operation):
    """Moves models into the migration's app. Their tables stay as they are, and so does who may see or change them."""

    reversible = False

    def __init__(self, *labels: str) -> None:
        self.labels = labels

    def state_forwards(self, app_label: str, state: Any) -> None:
        new_labels = {}
        for label in self.labels:
            old_app, name = label.split(".")
            model = state.models.pop((old_app, name))
            model.options.setdefault("db_table", f"{old_app}_{name}")
            model.app_label = app_label
            state.models[app_label, name] = model
            new_labels[label] = f"{app_label}.{name}"
        for model in state.models.values():
            for name, field in model.fields.items():
                if field.is_relation and field.remote_field.model.lower() in new_labels:
                    # A copy, since the field itself belongs to the migration that made it.
                    model.fields[name] = moved = field.clone()
                    moved.remote_field.model = new_labels[field.remote_field.model.lower()]
        state._relations = None
        vars(state).pop("apps", None)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        content_types = to_state.apps.get_model("contenttypes", "ContentType").objects
        for label in self.labels:
            old_app, name = label.split(".")
            content_types.filter(app_label=old_app, model=name).update(app_label=app_label)

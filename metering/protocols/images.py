"""OpenAI's /v1/images/generations and /v1/images/edits."""

from metering.errors import not_accepted
from metering.estimates import TOKENS_PER_ATTACHMENT
from metering.fields import Json
from metering.reply import Reply, objects
from metering.request import CLOSED, MAX_OPTION_LENGTH, ORDINARY_PIXELS, Request, pixels

MAX_PICTURES = 16
# Of a square picture from a model that is priced by tokens. `auto` may turn out to be the highest quality.
TOKENS_BY_QUALITY = {"low": 272, "medium": 1056, "standard": 1056}
MOST_TOKENS = 4160


class ImagesReply(Reply):
    usage_format = "responses"
    _saw_preview = False

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.units["images"] = 0

    @property
    def has_output(self) -> bool:
        return self.units["images"] > 0 or self._saw_preview

    @property
    def knows_its_units(self) -> bool:
        return self.complete

    def read_whole(self, body: Json) -> None:
        pictures = [each for each in objects(body.get("data")) if not each.get("error")]
        self.units["images"] = len(pictures) or len(objects(body.get("images")))
        self.failed |= not self.units["images"]
        self._read_served_options(body)

    def read_event(self, event: Json) -> bool:
        kind = str(event.get("type"))
        self._saw_preview |= kind.endswith(".partial_image")
        if kind.endswith(".partial_succeeded") or (kind.endswith(".completed") and event.get("b64_json")):
            self.units["images"] += 1
            self._read_served_options(event)
        if kind.endswith(".completed"):
            self.complete = self.output_ended = True
        return True

    def bill(self) -> Json:
        """A picture that was begun is made whether or not its client waits for it."""
        self.units["images"] = self.units["images"] or self.request.units["images"]
        return super().bill()

    def _read_served_options(self, holder: Json) -> None:
        for name in ("size", "quality"):
            value = holder.get(name)
            if type(value) is str and 0 < len(value) <= MAX_OPTION_LENGTH and value != "auto":
                self.options[name] = value


class Images(Request):
    reply_class = ImagesReply
    prompt_fields = ("prompt",)
    closed = tuple(name for name in CLOSED if name != "background")  # here it is the picture's
    takes_forms = True

    def read(self) -> None:
        counts = [self.fields.count("n") or 1]
        for holder in (self.fields, self.extra_body, self.fields.part("parameters")):
            for name in ("size", "quality", "resolution", "service_tier"):
                self.read_option(holder, name)
            self.read_option(holder, "image_size", "size")
            self.read_option(holder.part("image_config"), "image_size", "size")
            counts += [holder.count(name) or 1 for name in ("n", "batch_size", "num_images", "sample_count")]
            if holder.text("sequential_image_generation") == "auto":  # Seedream then makes as many as it likes
                counts.append(holder.part("sequential_image_generation_options").count("max_images") or 15)
        pictures = max(counts)
        if pictures > MAX_PICTURES:
            raise not_accepted("n")
        self.note_dearer_picture()
        self.units["images"] = pictures
        self.counters["output_image"] = pictures * self._tokens_of_a_picture()
        if given := self._read_given_pictures():
            self.units["input_images"] = given
            self.counters["input_image"] = given * TOKENS_PER_ATTACHMENT

    def _tokens_of_a_picture(self) -> int:
        square = TOKENS_BY_QUALITY.get(self.options.get("quality", "auto").lower(), MOST_TOKENS)
        return square * max(pixels(self.options.get("size")), ORDINARY_PIXELS) // ORDINARY_PIXELS

    def _read_given_pictures(self) -> int:
        for picture in (*self.fields.parts("images"), *self.fields.parts("image"), *self.fields.parts("mask")):
            if file_id := picture.text("file_id"):
                self.references.add(file_id)
        given = [self.fields.get(name) for name in ("image", "image[]", "images")]
        return sum(len(each) if type(each) is list else 1 for each in given if each)

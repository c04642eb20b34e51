"""The object map: the entry point of the library."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakKeyDictionary

import numpy as np
from filelock import FileLock

from active_recognition_ros.object_map import store
from active_recognition_ros.object_map.entry import MapEntry
from active_recognition_ros.object_map.inventory import Inventory
from active_recognition_ros.object_map.kept_views import KeptView
from active_recognition_ros.object_map.mapper import Mapper
from active_recognition_ros.object_map.merging import reunite
from active_recognition_ros.object_map.odometer import MapOdometer
from active_recognition_ros.object_map.records import FoundObject, ObjectRecord
from active_recognition_ros.object_map.search import EmbedNames, SearchIndex
from active_recognition_ros.object_map.wholes import judge_parts
from owod_ros.camera import Rotation
from owod_ros.detection.detections import Detections
from owod_ros.detection.vocabulary import UNKNOWN, name_key
from owod_ros.errors import InputError
from owod_ros.inputs.posed import PosedPicture
from owod_ros.runtime.encoder import Encoder
from owod_ros.runtime.readable import check_readable

if TYPE_CHECKING:
    from active_recognition_ros.object_map.naming import Namer  # which needs torch, as a search does not

LONGEST_TEXT = 200  # characters of a name or a question
TEXT_CENTRE = "text centre"
LAST_PLACE = "last place"
UPRIGHT = Rotation()


class ObjectMap:
    """What is here, and where. Use it from one thread at a time."""

    def __init__(self, inventory: Inventory | None = None, facts: store.MapFacts | None = None) -> None:
        """With no arguments, an empty map in memory alone. See `open`."""
        self.folder: Path | None = None
        self.facts = facts or store.MapFacts()
        self.inventory = inventory or Inventory()
        self.odometer = MapOdometer(self.inventory)
        self._claim: FileLock | None = None
        self._saved_reading = 0.0  # of the odometer
        self._records: WeakKeyDictionary[MapEntry, tuple[int, ObjectRecord]] = WeakKeyDictionary()
        self._index = SearchIndex(self.facts.arrays.get(TEXT_CENTRE, np.zeros(1)))
        self._indexed = -1  # the inventory's `listings` when the index was last brought up to date

    @staticmethod
    def open(folder: Path | str, write: bool = False) -> "ObjectMap":
        """To `write`, it is made if it is missing, and no other program may write it until it is closed."""
        folder = Path(folder).expanduser()
        claim = store.claim(folder) if write else None
        is_new = write and not store.holds_map(folder)
        object_map = ObjectMap() if is_new else ObjectMap(*store.read_map(folder))
        object_map.folder = folder
        object_map._claim = claim
        if write:
            store.clear_leftovers(folder)
        return object_map

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._claim:
            if self.inventory.pictures:  # a map that was never shown anything leaves no folder
                self.save()
            self._claim.release()
            self._claim = None

    def save(self) -> None:
        """Writes what has changed. Edits are saved at once, and pictures when this is called."""
        if newest := self.odometer.last:
            self.facts.arrays[LAST_PLACE] = newest[1].in_odometry[:3, 3]
        else:
            self.facts.arrays.pop(LAST_PLACE, None)
        self._saved_reading = self.odometer.reading
        if self.folder and self._claim:
            store.write_changes(self.folder, self.inventory, self.facts)

    @property
    def has_unsaved_changes(self) -> bool:
        return bool(self.inventory.unsaved) or self.odometer.reading != self._saved_reading

    # Reading.

    def __iter__(self) -> Iterator[ObjectRecord]:
        """The objects, by id."""
        return map(self._record, sorted(self.inventory.listed(), key=lambda entry: entry.id))

    def __len__(self) -> int:
        return len(self.inventory.listed())

    def __getitem__(self, object_id: int) -> ObjectRecord:
        return self._record(self.entry(object_id))

    def entry(self, object_id: int) -> MapEntry:
        for entry in self.inventory.listed():
            if entry.id == object_id:
                return entry
        raise InputError(f"the map has no object {object_id}")

    def find(self, text: str, embed: EmbedNames | None = None, *, field: str = "text") -> list[FoundObject]:
        """The objects that the text describes, best first.

        `embed` saves loading the map's encoder once more. `field` is what an error calls the text.
        """
        text = _checked(text, field)
        key = name_key(text)
        scores = {entry: 1.0 for entry in self.inventory.listed() if entry.is_called(key)}
        try:
            check_readable(text, self.facts.encoder, field)
            scores = self._search_index().matches(text, embed or self._encoder.embed_names) | scores
        except InputError:
            if not scores:  # a name that users gave need not be one that the encoder can read
                raise
        order = sorted(scores, key=lambda entry: (not entry.is_current, -scores[entry], entry.id))
        return [FoundObject(self._record(entry), scores[entry]) for entry in order]

    # Editing.

    def rename(self, object_id: int, label: str) -> None:
        """An empty label, or "unknown", gives the naming back to the map."""
        entry = self.entry(object_id)
        self._require_write()
        entry.given_name = "" if name_key(label) in ("", UNKNOWN) else _checked(label, "label")
        entry.answer = None
        self.inventory.put(entry)
        self.save()

    def confirm(self, object_id: int, label: str, confidence: float) -> None:
        """A closer look has named it. Only a name from the user goes before that."""
        entry = self.entry(object_id)
        self._require_write()
        entry.answer = (label, confidence)
        self.inventory.put(entry)
        self.save()

    def remove(self, object_id: int) -> None:
        """It stays off the map for as long as it stays in its place."""
        entry = self.entry(object_id)
        self._require_write()
        entry.is_removed = True
        self.inventory.put(entry)
        self.save()

    def clear(self) -> None:
        """No id is used again."""
        self._require_write()
        for entry in self.inventory:
            self.inventory.delete(entry)
        self.facts.arrays = {name: array for name, array in self.facts.arrays.items() if name == TEXT_CENTRE}
        self.save()

    def shots_of(self, object_id: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Its crops, each with its box in pixels, to teach a detector from."""
        pictures = [(view.rgb, view.box) for view in self.entry(object_id).views]
        return [(rgb, box * np.tile(rgb.shape[1::-1], 2)) for rgb, box in pictures]

    # Mapping.

    def resume(self) -> None:
        """Call it before a stored map is given a running robot's pictures, since its odometry may have been reset."""
        self.odometer.resume(self.facts.arrays.get(LAST_PLACE))

    def update(self, picture: PosedPicture, detections: Detections, rotation: Rotation = UPRIGHT) -> None:
        """The boxes are in the picture as it is. `rotation` brings it upright."""
        self._require_write()
        Mapper(self.inventory, self.odometer, rotation).update(picture, detections)

    def adopt(self, namer: "Namer") -> None:
        """From now on this namer names every object, whatever encoder and labels did before."""
        for entry in self.inventory:
            entry.is_named = False
            if namer.encoder.name != self.facts.encoder:
                entry.forget_features()
                self.inventory.put(entry)
        self.facts.encoder = namer.encoder.name
        self.facts.arrays[TEXT_CENTRE] = namer.text_centre
        self._index = SearchIndex(namer.text_centre)
        self._index.update(self.inventory.listed())

    def unnamed(self) -> list[MapEntry]:
        """The objects whose names are out of date, with those that have none first."""
        entries = [entry for entry in self.inventory if entry.id and not entry.is_named and not entry.is_removed]
        return sorted(entries, key=lambda entry: entry.naming is not None)

    def name(
        self, namer: "Namer", entries: list[MapEntry], spread: Callable[[Callable, list[KeptView]], Iterator] = map
    ) -> None:
        """Names them, and follows those that have moved. `spread` may be a thread pool's `map`."""
        list(spread(namer.embed, [view for entry in entries for view in entry.views]))
        for entry in entries:
            entry.naming = namer(entry)
            entry.is_named = True
            self.inventory.put(entry)
        for entry in entries:
            if entry.is_current and not entry.is_gone:
                judge_parts(self.inventory, entry)
        reunite(self.inventory, entries)

    def _record(self, entry: MapEntry) -> ObjectRecord:
        """The very same one, for as long as the entry does not change."""
        revision, record = self._records.get(entry, (None, None))
        if record is None or revision != entry.revision:
            record = ObjectRecord.of(entry)
            self._records[entry] = (entry.revision, record)
        return record

    def _search_index(self) -> SearchIndex:
        if self._indexed != self.inventory.listings:
            self._index.update(self.inventory.listed())
            self._indexed = self.inventory.listings
        return self._index

    def _require_write(self) -> None:
        if self.folder and not self._claim:
            raise InputError(f"{self.folder}: is open only to be read; open it with write=True")

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.facts.encoder, device="cpu")


def _checked(text: str, what: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{what}: has {len(text)} characters, and the limit is {LONGEST_TEXT}")
    if not name_key(text):
        raise InputError(f"{what}: is empty")
    return " ".join(text.split())

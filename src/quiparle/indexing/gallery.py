"""The people of a library, as one voice model knows them. Every command names from this gallery."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from quiparle.core.arrays import summed
from quiparle.core.errors import LibraryError, log
from quiparle.library.clips import clip_speech, clips_without_profile, save_clip_profile
from quiparle.library.profiles import indexing_model, is_indexed_with, packed, unpacked
from quiparle.library.store import Database, Store
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.naming.calibration import probabilities
from quiparle.speakers.naming.identification import Gallery

_WORTH_A_NOTICE = 20
_SURELY_THE_SAME = 0.95

_CENTROIDS = """
    SELECT id, name, profile FROM voices CROSS JOIN centroids ON voice = id
    WHERE folded > '' AND profile NOT NULL AND NOT (unsought AND id IN (SELECT voice FROM clips))
    UNION ALL
    SELECT id, name, profile FROM voices CROSS JOIN centroids ON voice = id
    WHERE name IS NULL AND profile NOT NULL
      AND id IN (SELECT other FROM apart CROSS JOIN voices ON id = voice WHERE name NOT NULL)"""
_CLIPS = """
    SELECT voice, name, clips.id, profile FROM voices JOIN clips ON voice = voices.id
    LEFT JOIN clip_profiles ON clip = clips.id AND model = ? WHERE folded NOT NULL"""


def make_profiles(store: Store, pipeline: Pipeline) -> dict[int, bytes | None]:
    """Give each clip a profile from the pipeline's model. Returns those that the library could not take."""
    model, unsaved = pipeline.models.voice_model, {}
    with store.reading() as db:
        missing = clips_without_profile(db, model.fingerprint)
    if len(missing) >= _WORTH_A_NOTICE:
        log.warning(f"making {model.name} voiceprints of {len(missing)} enrolled clips, once")
    for clip in missing:
        for speech in clip_speech(store, "id", clip):  # none, if it was forgotten meanwhile
            profile = packed(pipeline.profile(speech))
            try:
                with store.writing() as db:
                    save_clip_profile(db, clip, model.fingerprint, profile)
            except LibraryError:  # a read-only library still names people
                unsaved[clip] = profile
    return unsaved


def gallery_in(
    db: Database, models: Models, unsaved: Mapping[int, bytes | None] | None = None
) -> Gallery | None:
    """Each person by their enrolled clips or, to the model of the archive, by their centroid.

    A centroid holds the clips, and the indexed speech that a user vouched for.
    """
    rows = db.execute(_CENTROIDS).fetchall() if is_indexed_with(db, models.indexing_model) else []
    archived = {voice for voice, _, _ in rows}
    for voice, name, clip, kept in db.execute(_CLIPS, (models.voice_model.fingerprint,)):
        if voice not in archived and (blob := kept or (unsaved or {}).get(clip)):
            rows.append((voice, name, blob))
    if not any(name for _, name, _ in rows):
        return None
    names = {voice: name for voice, name, _ in rows}
    voices = sorted(names, key=lambda voice: (not names[voice], names[voice] or "", voice))
    places, store = {voice: place for place, voice in enumerate(voices)}, Store(models.options.library)
    profiles = summed(
        unpacked([blob for _, _, blob in rows]), np.array([places[voice] for voice, _, _ in rows])
    )
    return Gallery(
        tuple(map(names.get, voices)), profiles, lambda row: clip_speech(store, "voice", voices[row])
    )


def enrolled(models: Models) -> Gallery | None:
    """The gallery of the options' library. None, and no model is loaded, if nobody has a name."""
    with (store := Store(models.options.library)).reading() as db:
        if not db.execute("SELECT 1 FROM voices WHERE folded NOT NULL").fetchone():
            return None
    unsaved = make_profiles(store, Pipeline(models))
    with store.reading() as db:
        if (indexed := indexing_model(db)) and not is_indexed_with(db, models.indexing_model):
            query = "SELECT name FROM voices WHERE folded > '' AND id NOT IN (SELECT voice FROM clips)"
            if unheard := db.execute(query).fetchall():
                others = f" and {len(unheard) - 1} more" if unheard[1:] else ""
                log.warning(
                    f'not looking for "{unheard[0][0]}"{others}, named in the archive but never enrolled: '
                    f"enroll them, or use --voice-model {indexed.source}"
                )
        return gallery_in(db, models, unsaved)


def lookalikes(models: Models, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Those of these people whose enrolled speech would be taken for somebody else's, and whose."""
    known = enrolled(models)
    if not known or not known.names[1:]:
        return
    places, told = {name: place for place, name in enumerate(known.names)}, set()
    for name in filter(places.__contains__, names):
        ratios = models.calibration.log_ratios(known.profiles[[places[name]]], known.profiles)[0]
        ratios[places[name]] = -np.inf
        if (other := known.names[ratios.argmax()]) and probabilities(
            ratios, len(ratios)
        ).max() >= _SURELY_THE_SAME:
            told.add((name, other))
            if (other, name) not in told:
                yield name, other

-- Any change here, or to what a column holds, needs a new VERSION in store.py.
-- A profile is little-endian float32, [2 bands, 1 + dimension].

-- The voice model of every profile in `speakers` and `centroids`: one row, once something is indexed.
CREATE TABLE indexing_model (fingerprint TEXT NOT NULL, source BLOB NOT NULL);

CREATE TABLE voices (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never given twice
    name TEXT,
    folded TEXT UNIQUE,
    unsought INTEGER NOT NULL DEFAULT 0 -- the recordings have yet to be searched for this person
);
CREATE INDEX voices_unsought ON voices (id) WHERE unsought;

-- The ids of voices that were merged into another.
CREATE TABLE aliases (id INTEGER PRIMARY KEY, voice INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE);
CREATE INDEX aliases_by_voice ON aliases (voice);

-- Voices that a user said are different people, each pair both ways round.
CREATE TABLE apart (
    voice INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE,
    PRIMARY KEY (voice, other)
) WITHOUT ROWID;
CREATE INDEX apart_by_other ON apart (other);

-- Enrolled speech, and its profile under each voice model that has asked for one.
CREATE TABLE clips (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    voice INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE,
    digest BLOB NOT NULL,
    seconds REAL NOT NULL,
    flac BLOB NOT NULL,
    UNIQUE (voice, digest)
);
CREATE TABLE clip_profiles (
    clip INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE,
    model TEXT NOT NULL,
    profile BLOB NOT NULL,
    UNIQUE (clip, model)
);

-- What each voice is recognised by, as one profile. A change takes a new revision, so that a long run
-- reads only what is new to it; a voice that is gone leaves a row without a profile.
CREATE TABLE centroids (revision INTEGER PRIMARY KEY AUTOINCREMENT, voice INTEGER NOT NULL UNIQUE, profile BLOB);

CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB UNIQUE,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    modified TEXT NOT NULL, -- nanoseconds, which may not fit in 64 bits
    sketch BLOB NOT NULL, -- a digest of parts of the file
    sound BLOB NOT NULL, -- a digest of the envelope
    duration REAL NOT NULL DEFAULT 0,
    outdated INTEGER NOT NULL, -- its profiles went with the previous voice model
    settings TEXT NOT NULL, -- JSON: the options that it was indexed with
    models TEXT NOT NULL DEFAULT '{}' -- JSON
);
CREATE INDEX recordings_by_name ON recordings (name);
CREATE INDEX recordings_by_sound ON recordings (sound);

CREATE TABLE timelines (
    recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
    events TEXT NOT NULL, -- JSON: [start, end, kind]
    rewritten TEXT NOT NULL, -- JSON: [start, end] of the words that a user corrected
    envelope BLOB NOT NULL -- a byte of loudness for each tenth of a second
);

-- The speakers that diarization found in each recording.
CREATE TABLE speakers (
    recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    label TEXT NOT NULL,
    voice INTEGER NOT NULL REFERENCES voices,
    link TEXT NOT NULL CHECK (link IN ('automatic', 'confirmed', 'reassigned', 'forgotten')),
    confidence REAL,
    gender TEXT,
    seconds REAL NOT NULL,
    turns TEXT NOT NULL, -- JSON: [start, end, band]
    profile BLOB,
    UNIQUE (recording, label)
);
CREATE INDEX speakers_by_voice ON speakers (voice, recording, label, gender, seconds);

-- One speaker's run of words. The id is recording << 32 | start in centiseconds << 7 | tie-break,
-- so the word index returns passages in order, and can be asked about one recording.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL,
    words TEXT NOT NULL, -- separated by tabs
    timings BLOB NOT NULL -- for each word, milliseconds as two uint32 and confidence / 10,000 as uint16
);
CREATE VIRTUAL TABLE word_index USING fts5 (tokens, content = '', tokenize = 'ascii');

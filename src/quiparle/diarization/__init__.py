"""Who spoke when. Each method gives one array of spans, in frames, for each speaker."""

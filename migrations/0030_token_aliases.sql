-- An agent that is imported from a later bot_board may have several tokens.

CREATE TABLE token_aliases (
    token_hash TEXT PRIMARY KEY,
    stands_for TEXT NOT NULL                   -- a token_hash of `agents`, so that replacing that token ends this one
) WITHOUT ROWID;

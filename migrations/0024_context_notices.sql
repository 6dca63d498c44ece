-- A context's redaction finds the notices that quote it by this.
CREATE INDEX context_notices ON messages (channel_id) WHERE notice = 'record' AND instr(body, '/context/');

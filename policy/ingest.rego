# An example policy. Run it with: opa run --server --addr 127.0.0.1:8181 policy
#
#   OPEN_POLICY_AGENT_ADDRESS=http://127.0.0.1:8181
#   OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH=ingest/content
#   OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH=ingest/metadata
package ingest

# The content rule is given an event's whole body, and the metadata rule a document.
content := verdict(object.get(input, "payload", {}))

metadata := verdict(input)

# A rule must give a result for any input, also {}: no result is a failure, and holds the event back.
verdict(document) := {"skip": count(found) > 0, "reasons": found} if {
	found := [reason | some desk, reason in restricted_desks; document.editorialDesk == desk]
}

restricted_desks := {"/Desk/Legal-Hold": "the document is on legal hold"}

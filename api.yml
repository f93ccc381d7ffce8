openapi: 3.0.3
info:
  title: post-publication-combiner
  version: "1"
  description: |
    Combines publish events into one complete, current message for each document.

    Every GET route also answers HEAD. Routes under /admin, /preview and /console need a key from API_KEYS. A key that
    may only read gets 403 for a change, and so does a request from another site's page. A key with the scope publish
    opens only /admin/content, /admin/fronts, /admin/recipes/curation and /preview, and one with the scope consume only
    /admin/messages. An output's routes exist only where OUTPUTS names it. A {name}, {path} or {id} may contain slashes.
    asyncapi.yml describes the topics and the webhooks.
security:
  - apiKey: []
  - basic: []

paths:
  /{uuid}:
    post:
      operationId: force
      tags: [combiner]
      summary: Combine a document now, and write it to the forced topic
      description: Needs a key only with FORCE_REQUIRES_KEY, which is on by default when an output has public routes.
      security: [{}, {apiKey: []}, {basic: []}]
      parameters:
        - {name: uuid, in: path, required: true, schema: {type: string, format: uuid}}
        - {name: X-Request-Id, in: header, description: Generated where missing, schema: {type: string}}
      responses:
        "200":
          description: Kafka has the message
          content:
            application/json:
              schema:
                type: object
                required: [uuid, version]
                properties: {uuid: {$ref: "#/components/schemas/UUID"}, version: {$ref: "#/components/schemas/Version"}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "404": {description: "There is nothing to send, or the document is deleted or taken down", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "422": {description: "The type is not accepted, the policy skips it, it is not public, or it fails its schema", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "500": {$ref: "#/components/responses/Error"}

  /__health:
    get:
      operationId: health
      tags: [probes]
      summary: Every health check, with 200 also when some fail
      security: []
      responses:
        "200": {description: The checks, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
  /__gtg:
    get:
      operationId: goodToGo
      tags: [probes]
      summary: Whether every health check passes
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /__live:
    get:
      operationId: live
      tags: [probes]
      summary: Whether the process is not wedged
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /__ready:
    get:
      operationId: ready
      tags: [probes]
      summary: Whether the process can answer requests
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /__ping:
    get:
      operationId: ping
      tags: [probes]
      summary: Answers pong
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /__build-info:
    get:
      operationId: buildInfo
      tags: [probes]
      summary: What this binary was built from
      security: []
      responses:
        "200":
          description: The build
          content:
            application/json:
              schema:
                type: object
                required: [version, repository, revision, builder, dateTime]
                additionalProperties: {type: string}
  /__api:
    get:
      operationId: api
      tags: [probes]
      summary: This file
      security: []
      responses:
        "200": {description: OpenAPI 3, content: {application/yaml: {}}}
        "304": {description: Not modified}
  /metrics:
    get:
      operationId: metrics
      tags: [probes]
      summary: Prometheus metrics
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}

  /admin/status:
    get:
      operationId: status
      tags: [operating]
      summary: Health, lag, pending work and outputs in one answer
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        4XX: {$ref: "#/components/responses/Error"}
  /admin/documents/{name}:
    get:
      operationId: explain
      tags: [operating]
      summary: What became of a document, and why
      description: A UUID that has never been received is 200, and says so. Any other unknown name is 404.
      parameters:
        - {$ref: "#/components/parameters/Name"}
        - {name: thorough, in: query, description: "Also ask upstream for the verdict now, and search Kafka for events that wait", schema: {type: string}}
      responses:
        "200": {description: The explanation, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/find:
    get:
      operationId: findDocuments
      tags: [operating]
      summary: The documents that a name or a transaction id leads to
      parameters: [{name: q, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: Up to 100 of them, content: {application/json: {schema: {$ref: "#/components/schemas/Found"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/pending:
    get:
      operationId: pending
      tags: [operating]
      summary: Work that is put off
      responses:
        "200":
          description: Counts by kind, and the 100 oldest parked events and other work that has failed
          content:
            application/json:
              schema:
                type: object
                required: [counts, parked]
                properties:
                  counts: {type: object, additionalProperties: {type: integer}}
                  parked: {type: array, items: {$ref: "#/components/schemas/Work"}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/pending/retry:
    post:
      operationId: retryPending
      tags: [operating]
      summary: Try parked events and other failed work again now
      parameters:
        - {name: name, in: query, description: Only this document's, schema: {type: string}}
      responses:
        "200":
          description: How many were made due
          content: {application/json: {schema: {type: object, required: [retried], properties: {retried: {type: integer}}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/dead-letters:
    get:
      operationId: deadLetters
      tags: [operating]
      summary: Records that could not be read, newest first, 100 a page
      parameters:
        - {name: q, in: query, description: Only those about this UUID or transaction id, schema: {type: string}}
        - {name: before, in: query, description: Only those below this offset, schema: {$ref: "#/components/schemas/Offset"}}
      responses:
        "200":
          description: The dead letters
          content:
            application/json:
              schema:
                type: object
                required: [total, deadLetters]
                properties:
                  total: {type: integer}
                  deadLetters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/dead-letters/{partition}/{offset}:
    get:
      operationId: deadLetter
      tags: [operating]
      summary: One dead letter's whole record
      parameters:
        - {name: partition, in: path, required: true, schema: {type: integer, minimum: 0}}
        - {name: offset, in: path, required: true, schema: {$ref: "#/components/schemas/Offset"}}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/dead-letters/replay:
    post:
      operationId: replayDeadLetters
      tags: [operating]
      summary: Send dead letters through intake again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [deadLetters]
              additionalProperties: false
              properties:
                deadLetters:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    required: [offset]
                    additionalProperties: false
                    properties: {partition: {type: integer, minimum: 0, maximum: 100000, default: 0}, offset: {$ref: "#/components/schemas/Offset"}}
      responses:
        "200":
          description: What became of each. One that has an error stays a dead letter, and no second one is made.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [partition, offset]
                      properties: {partition: {type: integer}, offset: {type: integer}, error: {type: string}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/content:
    get:
      operationId: listContent
      tags: [content]
      summary: List the built-in content store's documents in the order of their UUIDs, or export them
      parameters:
        - {name: limit, in: query, description: A number above 1000 counts as 1000, schema: {type: integer, minimum: 1, default: 100}}
        - {name: after, in: query, description: The last UUID of the previous page, schema: {type: string, format: uuid}}
        - name: edition
          in: query
          description: Lists only the documents that have this edition, and describes each by it
          schema: {$ref: "#/components/schemas/Edition"}
        - name: format
          in: query
          description: jsonl gives every edition of every document in place of the list, as lines that a POST takes
          schema: {type: string, enum: [json, jsonl]}
      responses:
        "200":
          description: A page of the list, or the export. An export that fails on its way is broken off
          content:
            application/json:
              schema:
                type: object
                required: [documents, next]
                properties:
                  documents: {type: array, items: {$ref: "#/components/schemas/StoredDocument"}}
                  next: {type: string, nullable: true, description: The address of the next page}
            application/x-ndjson: {schema: {type: string}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    post:
      operationId: publish
      tags: [content]
      summary: Store documents in the built-in content store, all or none
      description: |
        Up to 20,000 documents and 1 GiB. Each replaces its document's live, draft or scheduled edition, as its own marks say.
        400 names the document and the member that cannot be read, 409 the document that holds a path or that a story without a uuid
        could be taken for, and 422 the backend schema's complaints. 404 means that a delete finds no document, or that CONTENT_STORE
        is not builtin.
      parameters:
        - {$ref: "#/components/parameters/IfMatch"}
        - {$ref: "#/components/parameters/IfNoneMatch"}
        - {name: X-Request-Id, in: header, description: That of each document's message. Generated where missing, schema: {type: string}}
      requestBody:
        required: true
        description: One document, a list, JSON lines, an answer of the Guardian's Content API, an event's body or a combined message
        content: {application/json: {schema: {}}, application/x-ndjson: {schema: {type: string}}}
      responses:
        "200":
          description: The documents and their announcements are durable
          headers: {ETag: {description: That of the only document, schema: {type: string}}}
          content:
            application/json:
              schema:
                type: object
                required: [documents]
                properties:
                  documents:
                    type: array
                    description: In the order sent. One that says it is deleted has an empty path
                    items: {$ref: "#/components/schemas/StoredDocument"}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/content/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: getContent
      tags: [content]
      summary: An edition of a document as it was sent
      parameters:
        - name: edition
          in: query
          description: By default the live edition, else the draft, else the scheduled edition
          schema: {$ref: "#/components/schemas/Edition"}
      responses:
        "200": {description: The document, headers: {ETag: {schema: {type: string}}}, content: {application/json: {schema: {type: object}}}}
        "304": {description: If-None-Match has its ETag}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteContent
      tags: [content]
      summary: Delete a document's editions. Its annotations go with the last
      parameters:
        - {$ref: "#/components/parameters/IfMatch"}
        - {name: edition, in: query, description: By default all three, schema: {$ref: "#/components/schemas/Edition"}}
      responses:
        "204": {description: The delete and its announcement are durable}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/content/{name}/annotations:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: getAnnotations
      tags: [content]
      summary: A document's annotations
      responses:
        "200":
          description: The list, with the ETag that a PUT can name
          headers: {ETag: {schema: {type: string}}}
          content: {application/json: {schema: {type: array, items: {type: object}}}}
        "304": {description: If-None-Match has its ETag}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    put:
      operationId: annotate
      tags: [content]
      summary: Replace a document's annotations, which are its message's metadata
      parameters: [{$ref: "#/components/parameters/IfMatch"}]
      requestBody:
        required: true
        description: 'A list of up to 1 MiB, which may be within {"annotations": …}'
        content: {application/json: {schema: {oneOf: [{type: array, items: {type: object}}, {type: object, required: [annotations]}]}}}
      responses:
        "204": {description: The annotations and their announcement are durable, headers: {ETag: {schema: {type: string}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/messages:
    get:
      operationId: getMessages
      tags: [messages]
      summary: The current message of each document that has changed since a cursor, the oldest change first
      description: An answer has at most 8 MiB of messages, unless it has only one. It never has what has been removed.
      parameters:
        - {name: after, in: query, description: 'The cursor of an earlier answer, or "now". Without it the feed starts at the beginning', schema: {type: string}}
        - {name: limit, in: query, description: The most messages. A number above 1000 counts as 1000, schema: {type: integer, minimum: 1, default: 100}}
        - {name: type, in: query, description: 'Types of content, with commas between them. The deletes of documents that had one are included', schema: {type: string}}
        - {name: wait, in: query, description: 'How long to wait where there is no message yet, up to 50s', schema: {type: string}, example: 30s}
      responses:
        "200":
          description: A page. It is empty where the reader has reached the end
          content:
            application/json:
              schema:
                type: object
                required: [messages, cursor]
                properties:
                  messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
                  cursor: {type: string}
                  incomplete: {type: boolean, description: Present and true while the feed may lack some document's whole last message}
        "410":
          description: The cursor is damaged, or the database has been restored or replaced since it was given out. Start again without one
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/messages/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: getMessage
      tags: [messages]
      summary: One document's current message, which may be its delete
      responses:
        "200":
          description: The message
          headers: {ETag: {schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}
        "304": {description: If-None-Match has its ETag}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/restores/{name}:
    parameters:
      - {$ref: "#/components/parameters/Name"}
      - {name: snapshot, in: query, required: true, description: A snapshot's timestamp, schema: {type: string}}
    get:
      operationId: planRestore
      tags: [snapshots]
      summary: A snapshot's document, and what publishing it again would change
      responses:
        "200": {description: The plan, content: {application/json: {schema: {$ref: "#/components/schemas/Restoration"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    post:
      operationId: restoreSnapshot
      tags: [snapshots]
      summary: Publish a snapshot again, with the built-in content store. With an outside one, only hand its document over
      description: 412 means that the document has changed since the plan. 422 means that the snapshot holds no document, or fails the schema.
      parameters: [{name: etag, in: query, description: "The plan's, also where it is empty", schema: {type: string}}]
      responses:
        "200": {description: What has been done, content: {application/json: {schema: {$ref: "#/components/schemas/Restoration"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/takedowns:
    get:
      operationId: takedowns
      tags: [operating]
      summary: Who took down what, and when
      responses:
        "200":
          description: The takedowns in force, and those that were undone, newest first
          content:
            application/json:
              schema:
                type: object
                required: [takedowns, undone]
                additionalProperties: {type: array, items: {$ref: "#/components/schemas/Takedown"}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/takedowns/{name}:
    parameters:
      - {$ref: "#/components/parameters/Name"}
      - {name: only, in: query, description: "Only the recipes, in place of the whole document", schema: {type: string, enum: [recipes]}}
    get:
      operationId: removal
      tags: [operating]
      summary: How far a document's takedowns have come
      responses:
        "200": {description: What they have yet to reach, content: {application/json: {schema: {$ref: "#/components/schemas/Removal"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    put:
      operationId: takeDown
      tags: [operating]
      summary: Withdraw a document, whatever is published or replayed later
      description: 409 means that several documents have the name. With 503 the takedown takes effect, but Kafka does not have it yet.
      parameters: [{name: reason, in: query, schema: {type: string, maxLength: 1000}}]
      requestBody:
        content: {application/json: {schema: {type: object, additionalProperties: false, properties: {reason: {type: string, maxLength: 1000}}}}}
      responses:
        "204": {description: The database and the topic of takedowns have it}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    delete:
      operationId: undoTakedown
      tags: [operating]
      summary: End a takedown
      responses:
        "204": {description: There is no such takedown any more}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/reindex:
    get:
      operationId: reindexProgress
      tags: [operating]
      summary: How far the current or last reindex has come
      responses:
        "200": {description: The progress, content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    post:
      operationId: reindex
      tags: [operating]
      summary: Send documents again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              anyOf: [{required: [names]}, {required: [all]}, {required: [since]}, {required: [until]}, {required: [type]}]
              not: {required: [names, all]}
              properties:
                names: {type: array, minItems: 1, maxItems: 10000, items: {type: string}}
                all: {type: boolean, enum: [true]}
                since: {type: string, description: "Only those published at or after a date, a time, or an age such as 48h or 7d"}
                until: {type: string, description: Only those published at or before one}
                type: {type: string}
                to: {type: string, enum: [forced, combined], default: forced}
                rate: {type: integer, minimum: 1, maximum: 1000000, default: 500, description: Documents a second}
                dryRun: {type: boolean}
      responses:
        "200": {description: What a dry run would send, content: {application/json: {schema: {$ref: "#/components/schemas/ReindexPlan"}}}}
        "202": {description: It has begun, content: {application/json: {schema: {$ref: "#/components/schemas/ReindexPlan"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelReindex
      tags: [operating]
      summary: Drop what has not been sent
      responses:
        "204": {description: No reindex is running any more}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/audit:
    get:
      operationId: auditReport
      tags: [operating]
      summary: How the audit stands, with 100 of its findings and held changes
      parameters: [{name: after, in: query, description: The next of an earlier answer, schema: {type: string}}]
      responses:
        "200": {description: The report, content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    post:
      operationId: audit
      tags: [operating]
      summary: Run a full pass, or confirm or dismiss the held changes
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                rate: {type: integer, minimum: 1, maximum: 1000000, default: 500, description: Documents a second}
                dryRun: {type: boolean}
                policy: {type: string, description: The address of another policy agent. It implies dryRun}
                confirm: {type: boolean, description: Let the changes on a list through}
                dismiss: {type: boolean, description: Refuse the changes on a list}
                list: {type: string, description: "The list that GET has named. Without it, all that is held is meant, which is refused (409) while a pass runs"}
      responses:
        "202":
          description: It has begun
          content: {application/json: {schema: {type: object, properties: {dryRun: {type: boolean}, confirmed: {type: integer}, dismissed: {type: integer}}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelAudit
      tags: [operating]
      summary: Drop what a full pass has not checked, and hold the harmful changes that it has found
      responses:
        "204": {description: No full pass is running any more}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/backup:
    post:
      operationId: backup
      tags: [operating]
      summary: The database and the default buckets, as one file
      responses:
        "200": {description: The backup, content: {application/vnd.sqlite3: {}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/restore:
    post:
      operationId: restore
      tags: [operating]
      summary: Replace the database with a backup
      requestBody: {required: true, content: {application/vnd.sqlite3: {}}}
      responses:
        "200":
          description: What was written
          content: {application/json: {schema: {type: object, required: [rows, files], additionalProperties: {type: integer}}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/intake/pause:
    post:
      operationId: pauseIntake
      tags: [operating]
      summary: Stop taking events in, on every replica
      responses:
        "204": {description: "Paused. The answer waits up to 12 s for the replicas to leave intake's group."}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/intake/resume:
    post:
      operationId: resumeIntake
      tags: [operating]
      summary: Take events in again
      responses:
        "204": {description: Resumed}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /admin/pprof/{profile}:
    get:
      operationId: profile
      tags: [operating]
      summary: A profile of this replica, for go tool pprof or go tool trace
      parameters:
        - {name: profile, in: path, required: true, schema: {type: string, enum: [profile, trace, heap, allocs, goroutine]}}
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 3600}}
      responses:
        "200": {description: The profile, content: {application/octet-stream: {}}}
        4XX: {description: A refusal, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}, text/plain: {}}}
        "500": {$ref: "#/components/responses/Text"}

  /recipes/index.json:
    get:
      operationId: getRecipeIndex
      tags: [recipes]
      summary: List every published recipe
      security: []
      parameters:
        - {name: If-Modified-Since, in: header, description: The Last-Modified of the index that the app holds., schema: {type: string}}
      responses:
        "200": {description: The index., content: {application/json: {schema: {$ref: "#/components/schemas/RecipeIndex"}}}}
        "304": {description: Nothing has changed.}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/v1/index.json:
    get:
      operationId: getUnsponsoredRecipeIndex
      tags: [recipes]
      summary: List version 2 of the recipes that have no sponsor
      security: []
      parameters:
        - {name: If-Modified-Since, in: header, description: The Last-Modified of the index that the app holds., schema: {type: string}}
      responses:
        "200": {description: The index., content: {application/json: {schema: {$ref: "#/components/schemas/RecipeIndex"}}}}
        "304": {description: Nothing has changed.}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/v2/index.json:
    get:
      operationId: getRecipeIndexV2
      tags: [recipes]
      summary: List version 2 of every recipe, which has no templates
      security: []
      parameters:
        - {name: If-Modified-Since, in: header, description: The Last-Modified of the index that the app holds., schema: {type: string}}
      responses:
        "200": {description: The index., content: {application/json: {schema: {$ref: "#/components/schemas/RecipeIndex"}}}}
        "304": {description: Nothing has changed.}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/v3/index.json:
    get:
      operationId: getRecipeIndexV3
      tags: [recipes]
      summary: List version 3 of every recipe, which is whole
      security: []
      parameters:
        - {name: If-Modified-Since, in: header, description: The Last-Modified of the index that the app holds., schema: {type: string}}
      responses:
        "200": {description: The index., content: {application/json: {schema: {$ref: "#/components/schemas/RecipeIndex"}}}}
        "304": {description: Nothing has changed.}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/v2/contributors.json:
    get:
      operationId: getRecipeContributors
      tags: [recipes]
      summary: Describe the recipes' contributors
      security: []
      responses:
        "200":
          description: Each contributor, under the id of their tag.
          content:
            application/json:
              schema:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    webTitle: {type: string}
                    webUrl: {type: string}
                    apiUrl: {type: string}
                    bio: {type: string}
                    bylineImageUrl: {type: string}
                    bylineLargeImageUrl: {type: string}
        "304": {description: Nothing has changed.}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/{region}/{variant}/curation.json:
    parameters:
      - {name: region, in: path, required: true, schema: {type: string}}
      - {name: variant, in: path, required: true, schema: {type: string}}
    get:
      operationId: getTodaysCuration
      tags: [recipes]
      summary: Get today's curation, else the latest before it
      security: []
      responses:
        "200": {description: "The containers, without recipes that the index lacks.", content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
        "301": {description: The same address in lower case.}
        "304": {description: Nothing has changed.}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/{region}/{variant}/{date}/curation.json:
    parameters:
      - {name: region, in: path, required: true, schema: {type: string}}
      - {name: variant, in: path, required: true, schema: {type: string}}
      - {name: date, in: path, required: true, schema: {type: string, format: date}}
    get:
      operationId: getCuration
      tags: [recipes]
      summary: Get one day's curation
      security: []
      responses:
        "200": {description: "The containers, without recipes that the index lacks.", content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
        "301": {description: The same address in lower case.}
        "304": {description: Nothing has changed.}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/{region}/{variant}/curation.v1.json:
    parameters:
      - {name: region, in: path, required: true, schema: {type: string}}
      - {name: variant, in: path, required: true, schema: {type: string}}
    get:
      operationId: getTodaysV1Curation
      tags: [recipes]
      summary: Get today's curation for the v1 index, else the latest before it
      security: []
      responses:
        "200": {description: "The containers, without recipes that the v1 index lacks.", content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
        "301": {description: The same address in lower case.}
        "304": {description: Nothing has changed.}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/{region}/{variant}/{date}/curation.v1.json:
    parameters:
      - {name: region, in: path, required: true, schema: {type: string}}
      - {name: variant, in: path, required: true, schema: {type: string}}
      - {name: date, in: path, required: true, schema: {type: string, format: date}}
    get:
      operationId: getV1Curation
      tags: [recipes]
      summary: Get one day's curation for the v1 index
      security: []
      responses:
        "200": {description: "The containers, without recipes that the v1 index lacks.", content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
        "301": {description: The same address in lower case.}
        "304": {description: Nothing has changed.}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/content/{checksum}:
    get:
      operationId: getRecipeContent
      tags: [recipes]
      summary: Get one version of a recipe
      security: []
      parameters:
        - {name: checksum, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: Canonical JSON whose SHA-256 is the checksum. It never changes., content: {application/json: {schema: {type: object}}}}
        "304": {description: The caller has it already.}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/api/content/by-uid:
    get:
      operationId: lookUpRecipes
      tags: [recipes]
      summary: Get the index entries of several recipes
      security: []
      parameters:
        - {name: ids, in: query, required: true, description: "Up to 500 recipeUIDs, separated by commas.", schema: {type: string}}
        - {name: v, in: query, description: "The version. Without it the recipe is whole, and its entry has no version.", schema: {type: integer, enum: [2, 3]}}
      responses:
        "200":
          description: The entries that exist, in the order asked for.
          content:
            application/json:
              schema:
                type: object
                required: [status, requested, resolved, results]
                properties:
                  status: {type: string, enum: [ok]}
                  requested: {type: integer}
                  resolved: {type: integer}
                  results: {type: array, items: {$ref: "#/components/schemas/RecipeEntry"}}
        "304": {description: Nothing has changed.}
        "400": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /recipes/api/content/by-uid/{uid}:
    get:
      operationId: findRecipe
      tags: [recipes]
      summary: Go to a recipe's current version
      security: []
      parameters:
        - {name: uid, in: path, required: true, schema: {type: string}}
        - {name: v, in: query, description: "The version. Without it the recipe is whole, and its entry has no version.", schema: {type: integer, enum: [2, 3]}}
      responses:
        "302": {description: The current content., headers: {Location: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/recipes/curation:
    get:
      operationId: listCurations
      tags: [recipes]
      summary: List the stored curations, with the recipes that each is missing
      parameters:
        - {name: from, in: query, description: By default a week ago., schema: {type: string, format: date}}
      responses:
        "200":
          description: By region, variant and date.
          content:
            application/json:
              schema:
                type: object
                required: [curations]
                properties:
                  curations:
                    type: array
                    items:
                      type: object
                      required: [region, variant, date, missing]
                      properties:
                        region: {type: string}
                        variant: {type: string}
                        date: {type: string, format: date}
                        missing: {type: array, items: {type: string}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/recipes/curation/{region}/{variant}/{date}:
    parameters:
      - {name: region, in: path, required: true, schema: {type: string}}
      - {name: variant, in: path, required: true, schema: {type: string}}
      - {name: date, in: path, required: true, schema: {type: string, format: date}}
    get:
      operationId: getStoredCuration
      tags: [recipes]
      summary: Get a curation as the editor stored it
      responses:
        "200": {description: The containers., headers: {ETag: {schema: {type: string}}}, content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
        "304": {description: Nothing has changed.}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    put:
      operationId: putCuration
      tags: [recipes]
      summary: Store a day's curation for a region and a variant
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Curation"}}}}
      responses:
        "204": {description: It is stored., headers: {ETag: {schema: {type: string}}}}
        "412": {$ref: "#/components/responses/Error"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteCuration
      tags: [recipes]
      summary: Delete a day's curation
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      responses:
        "204": {description: It is gone.}
        "412": {$ref: "#/components/responses/Error"}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/recipes/index:
    post:
      operationId: rebuildRecipeIndex
      tags: [recipes]
      summary: Rebuild the index from the database, and mend the bucket
      responses:
        "204": {description: The bucket has the index and all its content.}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/snapshots/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: listSnapshots
      tags: [snapshots]
      summary: List a document's snapshots, newest first
      parameters:
        - {name: before, in: query, description: Lists only earlier ones., schema: {type: string, format: date-time}}
      responses:
        "200":
          description: Up to 100 snapshots.
          content:
            application/json:
              schema:
                type: object
                required: [snapshots, next]
                properties:
                  snapshots: {type: array, items: {$ref: "#/components/schemas/SnapshotListing"}}
                  next: {type: string, nullable: true, description: The path of the next page.}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    post:
      operationId: takeSnapshot
      tags: [snapshots]
      summary: Take a snapshot now, changed or not
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [reason], properties: {reason: {type: string, maxLength: 1000}}}}}
      responses:
        "201":
          description: The new snapshot.
          headers: {Location: {schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/SnapshotListing"}}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "502": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: eraseSnapshots
      tags: [snapshots]
      summary: Erase all of a document's snapshots
      responses:
        "204": {description: They have gone from the list and from the bucket.}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/snapshots/{name}/diff:
    get:
      operationId: diffSnapshots
      tags: [snapshots]
      summary: Compare two snapshots
      parameters:
        - {$ref: "#/components/parameters/Name"}
        - {name: from, in: query, required: true, schema: {type: string, format: date-time}}
        - {name: to, in: query, required: true, schema: {type: string, format: date-time}}
      responses:
        "200":
          description: The JSON Patch (RFC 6902) that turns one into the other.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [op, path]
                  properties: {op: {type: string, enum: [add, remove, replace]}, path: {type: string}, value: {nullable: true}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "422": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/snapshots/{name}/{timestamp}:
    get:
      operationId: getSnapshot
      tags: [snapshots]
      summary: Get one snapshot
      parameters:
        - {$ref: "#/components/parameters/Name"}
        - {name: timestamp, in: path, required: true, schema: {type: string, format: date-time}}
      responses:
        "200":
          description: The document's message and draft at that time.
          content:
            application/json:
              schema:
                type: object
                required: [live, preview]
                properties:
                  live: {type: object, nullable: true, description: The combined message.}
                  preview: {type: object, nullable: true, description: The draft.}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: getHome
      tags: [site]
      summary: The home page, with any public output on
      description: |
        The home front; without fronts, the document at "/"; else the latest stories. With SITE_ADDRESSES=own, every path
        that no route has answers as under /pages or /fronts. On any route that needs no key, a request that accepts
        text/html gets its error as a page.
      security: []
      responses:
        "200": {description: The page, content: {text/html: {schema: {type: string}}}}
        "304": {description: Not modified}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /robots.txt:
    get:
      operationId: getRobots
      tags: [site]
      summary: What crawlers should leave alone, and where the sitemap is
      security: []
      responses:
        "200": {description: The file, content: {text/plain: {schema: {type: string}}}}
        "304": {description: Not modified}
        "503": {$ref: "#/components/responses/Error"}
  /sitemap.xml:
    get:
      operationId: getSitemap
      tags: [site]
      summary: The index of the sitemap's parts
      security: []
      responses:
        "200": {description: The index, content: {application/xml: {schema: {type: string}}}}
        "304": {description: Not modified}
        "404": {description: SITE_URL is not set, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /sitemap-{part}.xml:
    get:
      operationId: getSitemapPart
      tags: [site]
      summary: One part of the sitemap
      security: []
      parameters:
        - {name: part, in: path, required: true, description: 'A number for up to 5,000 pages, or "sections" for the fronts', schema: {type: string}}
      responses:
        "200": {description: The part, content: {application/xml: {schema: {type: string}}}}
        "304": {description: Not modified}
        "404": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /pages/{basePath}:
    parameters: [{$ref: "#/components/parameters/BasePath"}]
    get:
      operationId: getPageHTML
      tags: [pages]
      summary: A finished page, as HTML
      security: []
      responses:
        "200": {description: The page, content: {text/html: {schema: {type: string}}}}
        "301": {$ref: "#/components/responses/PageMoved"}
        "302": {$ref: "#/components/responses/PageMoved"}
        "304": {description: Not modified}
        "404": {$ref: "#/components/responses/NoPage"}
        "410": {$ref: "#/components/responses/NoPage"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/pages/{basePath}:
    parameters: [{$ref: "#/components/parameters/BasePath"}]
    get:
      operationId: getPage
      tags: [pages]
      summary: A page without the site's frame
      security: []
      responses:
        "200": {description: The page, content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        "301": {$ref: "#/components/responses/PageMoved"}
        "302": {$ref: "#/components/responses/PageMoved"}
        "304": {description: Not modified}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /admin/pages/{basePath}:
    parameters: [{$ref: "#/components/parameters/BasePath"}]
    put:
      operationId: putPage
      tags: [pages]
      summary: Store a page from a presenter outside the service
      description: 409 is an older version, a document that is taken down, or a path that is another document's. 422 is a page that fails a schema, or whose basePath is not the one in the address.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
      responses:
        "204": {description: Stored}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "422": {$ref: "#/components/responses/Error"}
        "500": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}

  /search:
    get:
      operationId: search
      tags: [search]
      summary: Search the published documents
      security: []
      parameters: [{$ref: '#/components/parameters/SearchWords'}, {$ref: '#/components/parameters/SearchTag'}, {$ref: '#/components/parameters/SearchSection'}, {$ref: '#/components/parameters/SearchType'}, {$ref: '#/components/parameters/SearchOrder'},
        {$ref: '#/components/parameters/SearchLanguage'}, {$ref: '#/components/parameters/SearchOrganisation'},
        {$ref: '#/components/parameters/SearchFrom'}, {$ref: '#/components/parameters/SearchTo'}, {$ref: '#/components/parameters/SearchUseDate'}, {$ref: '#/components/parameters/SearchOrderDate'}, {$ref: '#/components/parameters/SearchPage'}, {$ref: '#/components/parameters/SearchPageSize'}]
      responses:
        '200': {description: One page of results, content: {application/json: {schema: {$ref: '#/components/schemas/SearchResults'}}}}
        '304': {description: Not modified}
        '400': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /find:
    get:
      operationId: searchPage
      tags: [search]
      summary: The search page for people; with only a tag, the page of that topic
      security: []
      parameters: [{$ref: '#/components/parameters/SearchWords'}, {$ref: '#/components/parameters/SearchTag'}, {$ref: '#/components/parameters/SearchSection'}, {$ref: '#/components/parameters/SearchType'}, {$ref: '#/components/parameters/SearchOrder'},
        {$ref: '#/components/parameters/SearchLanguage'}, {$ref: '#/components/parameters/SearchOrganisation'},
        {$ref: '#/components/parameters/SearchFrom'}, {$ref: '#/components/parameters/SearchTo'}, {$ref: '#/components/parameters/SearchUseDate'}, {$ref: '#/components/parameters/SearchOrderDate'}, {$ref: '#/components/parameters/SearchPage'}, {$ref: '#/components/parameters/SearchPageSize'}]
      responses:
        '200': {description: The form and its results, content: {text/html: {schema: {type: string}}}}
        '304': {description: Not modified}
        '400': {description: The form and what is wrong, content: {text/html: {schema: {type: string}}}}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /feeds/all.atom:
    get:
      operationId: getSiteFeed
      tags: [search]
      summary: The newest stories. It needs SITE_URL
      security: []
      responses:
        '200': {description: An Atom feed, content: {application/atom+xml: {schema: {type: string}}}}
        '304': {description: Not modified}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /feeds/tags/{tag}.atom:
    parameters: [{name: tag, in: path, required: true, description: It may have slashes, schema: {type: string}}]
    get:
      operationId: getTagFeed
      tags: [search]
      summary: The newest stories with a tag. It needs SITE_URL
      security: []
      responses:
        '200': {description: An Atom feed, content: {application/atom+xml: {schema: {type: string}}}}
        '304': {description: Not modified}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /feeds/fronts/{path}.atom:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: getFrontFeed
      tags: [fronts]
      summary: A live front's stories. It needs SITE_URL
      security: []
      responses:
        '200': {description: An Atom feed, content: {application/atom+xml: {schema: {type: string}}}}
        '304': {description: Not modified}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /fronts/{path}:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: getFront
      tags: [fronts]
      summary: A live front; without a path, the home page
      security: []
      responses:
        '200': {description: The front, content: {text/html: {schema: {type: string}}}}
        '301': {description: To the path without outer slashes}
        '304': {description: Not modified}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /api/fronts/{path}:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: getPressedFront
      tags: [fronts]
      summary: A live front's pressed file
      security: []
      responses:
        '200': {description: The front, content: {application/json: {schema: {$ref: '#/components/schemas/PressedFront'}}}}
        '301': {description: To the path without outer slashes}
        '304': {description: Not modified}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /preview/pages/{path}:
    parameters: [{name: path, in: path, required: true, description: A base path or the path of a part, schema: {type: string}}]
    get:
      operationId: previewPage
      tags: [pages]
      summary: The page of a document's draft, else of its scheduled edition
      parameters: [{name: edition, in: query, schema: {type: string, enum: [draft, scheduled]}}]
      responses:
        "200": {description: The page, content: {text/html: {schema: {type: string}}}}
        "302": {description: 'To the live page, where nothing waits'}
        "304": {description: Not modified}
        "422":
          description: The edition would have no page. The message says why
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        4XX: {$ref: "#/components/responses/Error"}
        5XX: {$ref: "#/components/responses/Error"}
  /preview/fronts/{path}:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: previewFront
      tags: [fronts]
      summary: A draft front
      responses:
        '200': {description: The front, content: {text/html: {schema: {type: string}}}}
        '301': {description: To the path without outer slashes}
        '304': {description: Not modified}
        '401': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /preview/api/fronts/{path}:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: previewPressedFront
      tags: [fronts]
      summary: A draft front's pressed file
      responses:
        '200': {description: The front, content: {application/json: {schema: {$ref: '#/components/schemas/PressedFront'}}}}
        '301': {description: To the path without outer slashes}
        '304': {description: Not modified}
        '401': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/config:
    get:
      operationId: getFrontsConfig
      tags: [fronts]
      summary: Read the config
      responses:
        '200': {description: The file, headers: {ETag: {schema: {type: string}}}, content: {application/json: {schema: {$ref: '#/components/schemas/FrontsConfig'}}}}
        '304': {description: Not modified}
        '401': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
    put:
      operationId: putFrontsConfig
      tags: [fronts]
      summary: Replace the config
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FrontsConfig'}}}}
      responses:
        '204': {description: Stored, headers: {ETag: {schema: {type: string}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '412': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
    patch:
      operationId: patchFrontsConfig
      tags: [fronts]
      summary: Add, change or remove some fronts and collections, with a JSON Merge Patch
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      requestBody: {required: true, content: {application/merge-patch+json: {schema: {type: object}}}}
      responses:
        '204': {description: Stored, headers: {ETag: {schema: {type: string}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '412': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/collections/{id}:
    parameters: [{$ref: '#/components/parameters/CollectionID'}]
    get:
      operationId: getFrontsCollection
      tags: [fronts]
      summary: Read a collection
      responses:
        '200': {description: The file, headers: {ETag: {schema: {type: string}}}, content: {application/json: {schema: {$ref: '#/components/schemas/FrontsCollection'}}}}
        '304': {description: Not modified}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
    put:
      operationId: putFrontsCollection
      tags: [fronts]
      summary: Replace a collection; without live, change only the members that are sent
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FrontsCollection'}}}}
      responses:
        '204': {description: Stored, headers: {ETag: {schema: {type: string}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '412': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/launch/{id}:
    parameters: [{$ref: '#/components/parameters/CollectionID'}]
    post:
      operationId: launchCollection
      tags: [fronts]
      summary: Make a collection's draft live
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'},
        {name: force, in: query, description: Launch also where live has changed since the draft began, schema: {type: boolean}}]
      responses:
        '204': {description: 'Done, or there was no draft', headers: {ETag: {schema: {type: string}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '412': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/discard/{id}:
    parameters: [{$ref: '#/components/parameters/CollectionID'}]
    post:
      operationId: discardCollection
      tags: [fronts]
      summary: Drop a collection's draft
      parameters: [{$ref: '#/components/parameters/IfMatch'}, {$ref: '#/components/parameters/IfNoneMatch'}]
      responses:
        '204': {description: 'Done, or there was no draft', headers: {ETag: {schema: {type: string}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        '412': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/press:
    post:
      operationId: pressFront
      tags: [fronts]
      summary: Read the config again, and press a front
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [path], properties: {path: {type: string}, pressType: {type: string, enum: [live, draft], description: Both by default}}}}}
      responses:
        '202': {description: Queued}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '403': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
  /admin/fronts/status/{path}:
    parameters: [{$ref: '#/components/parameters/FrontPath'}]
    get:
      operationId: getFrontStatus
      tags: [fronts]
      summary: When a front was pressed, and what it leaves out
      responses:
        '200': {description: Both versions, content: {application/json: {schema: {$ref: '#/components/schemas/FrontStatus'}}}}
        '400': {$ref: '#/components/responses/Error'}
        '401': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '500': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}

  /console:
    get:
      operationId: consoleOverview
      tags: [console]
      summary: Health, throughput and what waits
      responses:
        "200": {$ref: "#/components/responses/ConsolePage"}
        "401": {$ref: "#/components/responses/Error"}
  /console/:
    get:
      operationId: consoleRedirect
      tags: [console]
      summary: Leads to the overview
      responses:
        "303": {description: To /console.}
        "401": {$ref: "#/components/responses/Error"}
  /console/failures:
    get:
      operationId: consoleFailures
      tags: [console]
      summary: Parked events and dead letters
      parameters:
        - {name: before, in: query, description: Lists dead letters below this offset., schema: {type: integer, minimum: 0}}
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/find:
    get:
      operationId: consoleFind
      tags: [console]
      summary: Looks up a name or a transaction id
      parameters:
        - {name: q, in: query, schema: {type: string}}
      responses:
        "303": {description: To the one document that was found.}
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/documents/{uuid}:
    get:
      operationId: consoleDocument
      tags: [console]
      summary: A document's events, message, dependencies and snapshots
      parameters:
        - {name: uuid, in: path, required: true, schema: {$ref: "#/components/schemas/UUID"}}
        - {name: before, in: query, description: Lists snapshots before this one., schema: {type: string}}
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/documents/{uuid}/message:
    get:
      operationId: consoleMessage
      tags: [console]
      summary: A document's last message, read back from Kafka
      parameters:
        - {name: uuid, in: path, required: true, schema: {$ref: "#/components/schemas/UUID"}}
      responses:
        "200": {description: The message's body., content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/documents/{uuid}/changes:
    get:
      operationId: consoleChanges
      tags: [console]
      summary: What differs between two snapshots
      parameters:
        - {name: uuid, in: path, required: true, schema: {$ref: "#/components/schemas/UUID"}}
        - {name: from, in: query, required: true, schema: {type: string}}
        - {name: to, in: query, required: true, schema: {type: string}}
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/documents/{uuid}/restore:
    get:
      operationId: consoleRestore
      tags: [console]
      summary: What restoring a snapshot would change
      parameters:
        - {name: uuid, in: path, required: true, schema: {$ref: "#/components/schemas/UUID"}}
        - {name: snapshot, in: query, required: true, schema: {type: string}}
        - {name: download, in: query, description: The snapshot's document in place of the page, schema: {type: string}}
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/reindex:
    get:
      operationId: consoleReindex
      tags: [console]
      summary: The progress of a reindex
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/audit:
    get:
      operationId: consoleAudit
      tags: [console]
      summary: The audit, and the changes that the brake holds
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/takedowns:
    get:
      operationId: consoleTakedowns
      tags: [console]
      summary: The takedowns in force
      responses:
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/actions/{action}:
    post:
      operationId: consoleAction
      tags: [console]
      summary: The target of the console's forms; programs use /admin
      parameters:
        - {name: action, in: path, required: true, schema: {type: string, enum: [retry, replay, take-down, restore, restore-snapshot, reindex, cancel-reindex, audit, cancel-audit, confirm, pause, resume]}}
      responses:
        "303": {description: To the page that shows the result.}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}
  /console/assets/{file}:
    get:
      operationId: consoleAsset
      tags: [console]
      summary: The console's style sheet, script and icon
      parameters:
        - {name: file, in: path, required: true, schema: {type: string, enum: [console.css, console.js, icon.svg]}}
      responses:
        "200": {description: The file., content: {text/css: {}, text/javascript: {}, image/svg+xml: {}}}
        "304": {description: It has not changed.}
        "401": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/ConsolePage"}

components:
  securitySchemes:
    apiKey: {type: apiKey, in: header, name: X-Api-Key}
    basic: {type: http, scheme: basic, description: The password is the key's secret; the user name is ignored.}
  parameters:
    Name:
      name: name
      in: path
      required: true
      description: A document's UUID, id, base path, webUrl, fields.internalComposerCode or identifiers[].identifierValue
      schema: {type: string, minLength: 1}
    BasePath: {name: basePath, in: path, required: true, description: The base path without its leading slash. It may contain slashes., schema: {type: string}, example: guides/floods}
    SearchWords: {name: q, in: query, description: Any text. Quotation marks make a phrase, schema: {type: string}}
    SearchTag: {name: tag, in: query, description: 'Tags, with "," (and), "|" (or), "-" (not) and parentheses', schema: {type: string}}
    SearchSection: {name: section, in: query, description: 'Sections, written as tags are', schema: {type: string}}
    SearchType: {name: type, in: query, description: 'Types, written as tags are', schema: {type: string}}
    SearchLanguage: {name: lang, in: query, description: 'Languages, written as tags are', schema: {type: string}}
    SearchOrganisation: {name: organisation, in: query, description: 'Organisations by UUID, slug, name or acronym, written as tags are', schema: {type: string}}
    SearchOrder: {name: order-by, in: query, schema: {type: string, enum: [relevance, newest, oldest], default: relevance}}
    SearchFrom: {name: from-date, in: query, description: The first day or time, schema: {type: string}}
    SearchTo: {name: to-date, in: query, description: The last day or time, schema: {type: string}}
    SearchUseDate: {name: use-date, in: query, description: The date that from-date and to-date go by, schema: {type: string, enum: [published, first-publication, last-modified, newspaper-edition], default: published}}
    SearchOrderDate: {name: order-date, in: query, description: The date that orders the results, schema: {type: string, enum: [published, first-publication, last-modified, newspaper-edition], default: published}}
    SearchPage: {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
    SearchPageSize: {name: page-size, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 10}}
    FrontPath: {name: path, in: path, required: true, description: It may have slashes, schema: {type: string}}
    CollectionID: {name: id, in: path, required: true, description: It may have slashes, schema: {type: string}}
    IfMatch: {name: If-Match, in: header, description: The ETag of the file that was edited, schema: {type: string}}
    IfNoneMatch: {name: If-None-Match, in: header, description: '"*" only creates', schema: {type: string}}
  responses:
    Error: {description: Why the request was refused or failed, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Text: {description: Plain text, content: {text/plain: {schema: {type: string}}}}
    PageMoved:
      description: The document has moved (301), or was asked for as content/<uuid> and has a base path of its own (302)
      headers: {Location: {required: true, schema: {type: string}}}
    NoPage:
      description: There has never been a page here (404), or it has been removed (410). HTML where the request accepts it.
      content:
        text/html: {schema: {type: string}}
        application/json: {schema: {type: object, required: [message], properties: {message: {type: string}}}}
    ConsolePage:
      description: A page. With a status of 400, 404, 422, 500 or 503, it gives the cause.
      content: {text/html: {schema: {type: string}}}
  schemas:
    Restoration:
      type: object
      required: [uuid, snapshot, title, document, annotations, changes, canPublish, published, takenDown, etag]
      properties:
        uuid: {type: string, format: uuid}
        snapshot: {type: string}
        title: {type: string}
        document: {type: object, description: As its publisher sent it}
        annotations: {type: array, items: {}}
        changes:
          type: object
          properties:
            list: {type: array, items: {type: object, properties: {path: {type: string}, before: {type: string}, after: {type: string}}}}
            more: {type: integer, description: How many are not listed}
        canPublish: {type: boolean, description: Whether the content store is the built-in one}
        published: {type: boolean}
        takenDown: {type: boolean, description: Whether a takedown keeps it from the public even so}
        etag: {type: string, description: That of the stored document which the changes start from}
    Error: {type: object, required: [message], properties: {message: {type: string}}}
    UUID: {type: string, pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}
    Version: {type: integer, format: int64, description: Rises with every message about a document; 0 where there is none}
    Offset: {type: integer, format: int64, minimum: 0}
    Time: {type: string, format: date-time}
    TriggerKind: {type: string, enum: [content, annotations, dependency, force, reindex, recheck, withdrawn]}
    WorkKind: {type: string, enum: [parked, delete, takedown, amend, review, fanout, removal, refresh, retract, recheck, reread, resend, reindex, listing, held, released, timed, announce]}
    Edition: {type: string, enum: [live, draft, scheduled]}
    EditionSummary:
      type: object
      required: [path, title, state]
      properties:
        path: {type: string}
        title: {type: string}
        state: {type: string, enum: [published, draft, scheduled, withdrawn, deleted, ignored]}
        publishAt: {type: string, format: date-time, description: When a scheduled edition goes live}
    StoredDocument:
      allOf:
        - {$ref: "#/components/schemas/EditionSummary"}
        - type: object
          required: [uuid]
          properties:
            uuid: {$ref: "#/components/schemas/UUID"}
            waiting: {type: array, description: Its other editions that are not public yet, items: {$ref: "#/components/schemas/EditionSummary"}}
            notes: {type: array, description: 'Why a write was ignored, or what else it changed', items: {type: string}}
            problems: {type: array, description: What the page of a write could not show, items: {type: string}}
    Message:
      description: The body of a record on the combined or the forced topic
      type: object
      required: [uuid, contentUri, lastModified, deleted, content, internalContent, metadata, version, trigger, recipes, dependencies]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        contentUri: {type: string}
        lastModified: {type: string}
        firstPublished: {type: string, format: date-time, description: Only for a document of the built-in store that has no date of its own}
        deleted: {type: boolean}
        content: {type: object, nullable: true}
        internalContent: {type: object, nullable: true}
        metadata: {type: array, nullable: true, items: {type: object, required: [thing]}}
        version: {$ref: "#/components/schemas/Version"}
        trigger:
          type: object
          required: [kind]
          properties: {kind: {$ref: "#/components/schemas/TriggerKind"}, uuid: {$ref: "#/components/schemas/UUID"}}
        recipes:
          type: array
          items:
            type: object
            required: [recipeUID, checksum, recipe]
            properties: {recipeUID: {type: string}, checksum: {type: string}, recipe: {type: object}}
        recipeErrors:
          type: array
          items: {type: object, required: [at, error], properties: {at: {type: string}, error: {type: string}}}
        dependencies: {$ref: "#/components/schemas/Dependencies"}
    ContentEvent:
      description: The body of a record on the content topic. An empty or null payload is a delete, once the document store has lost the document
      type: object
      required: [payload]
      properties:
        contentUri: {type: string, description: It must end in the document's UUID where the payload is empty}
        lastModified: {type: string}
        payload:
          description: The document, in any of the formats
          type: object
          nullable: true
          properties: {deleted: {description: "true for a delete"}}
    AnnotationsEvent:
      description: The body of a record on the annotations topic. The annotations themselves are read from upstream
      type: object
      required: [payload]
      properties:
        contentUri: {type: string}
        lastModified: {type: string}
        payload: {type: object, description: Its uuid names the document}
    WebhookEvent:
      description: The body of a webhook's request
      type: object
      required: [type, timestamp, data]
      properties:
        type: {type: string, enum: [document.changed, document.removed]}
        timestamp: {$ref: "#/components/schemas/Time"}
        data: {$ref: "#/components/schemas/Message"}
    Dependencies:
      type: object
      additionalProperties:
        type: array
        items:
          type: object
          required: [status]
          properties:
            uuid: {$ref: "#/components/schemas/UUID"}
            status: {type: string, enum: [ok, missing, withheld, unavailable, invalid]}
            removed: {type: boolean, description: "Marks a missing target as deleted, where the document carries a copy of it"}
            error: {type: string}
            content: {type: object}
            dependencies: {$ref: "#/components/schemas/Dependencies"}
    Health:
      type: object
      required: [schemaVersion, systemCode, name, description, checks, ok]
      properties:
        schemaVersion: {type: integer, enum: [1]}
        systemCode: {type: string}
        name: {type: string}
        description: {type: string}
        ok: {type: boolean}
        severity: {type: integer, description: Set while a check fails}
        checks:
          type: array
          items:
            type: object
            required: [id, name, ok, severity, businessImpact, technicalSummary, panicGuide, checkOutput, lastUpdated]
            additionalProperties: {type: string}
            properties: {ok: {type: boolean}, severity: {type: integer}, lastUpdated: {$ref: "#/components/schemas/Time"}}
    Status:
      type: object
      required: [health, intakeMembers, lags, pending, deadLetters, reindex, outputs]
      properties:
        health: {$ref: "#/components/schemas/Health"}
        pausedSince: {$ref: "#/components/schemas/Time"}
        intakeMembers: {type: integer}
        lags:
          type: array
          items:
            type: object
            required: [stage, group, topic, records]
            properties: {stage: {type: string}, group: {type: string}, topic: {type: string}, records: {type: integer}}
        pending:
          type: array
          items:
            type: object
            required: [kind, count, oldest]
            properties: {kind: {$ref: "#/components/schemas/WorkKind"}, count: {type: integer}, oldest: {$ref: "#/components/schemas/Time"}}
        deadLetters: {type: integer}
        reindex: {$ref: "#/components/schemas/Progress"}
        audit: {$ref: "#/components/schemas/Audit"}
        outputs:
          type: array
          items:
            type: object
            required: [output, backlog, problems]
            properties:
              output: {type: string, description: "An output, a webhook's receiver, or cdn"}
              backlog: {type: integer}
              problems: {type: integer}
              receiver: {type: boolean, description: Set for a webhook's receiver}
              lagSeconds: {type: number, description: How long the oldest change has been queued for it}
              lastError: {type: string, description: The latest failure of a change that still waits}
        kafkaError: {type: string, description: Why the figures from Kafka are missing}
        databaseError: {type: string, description: Why the figures from the database are missing}
    Explanation:
      type: object
      required: [uuid, state, summary, names, version, events, dependencies, dependants, pending, takedowns, outputs]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        state: {type: string, enum: [never received, unknown, waiting, dead letter, draft, scheduled, published,
          annotations only, deleted, withdrawn, taken down, not sent]}
        summary: {type: string}
        title: {type: string}
        titles: {type: object, additionalProperties: {type: string}, description: "Those of its dependencies and dependants, by UUID"}
        checked: {$ref: "#/components/schemas/Time"}
        verdict:
          type: object
          required: [verdict, differs]
          properties: {verdict: {type: string, enum: [show, remove, keep, wait]}, detail: {type: string}, differs: {type: boolean}}
        waiting:
          description: Events that are still in Kafka
          type: array
          items:
            type: object
            properties: {topic: {type: string}, kind: {$ref: "#/components/schemas/TriggerKind"}, transactionId: {type: string}, written: {$ref: "#/components/schemas/Time"}}
        deadLetters:
          type: array
          items:
            type: object
            properties: {partition: {type: integer}, offset: {type: integer}, transactionId: {type: string}, time: {$ref: "#/components/schemas/Time"}, reason: {type: string}}
        names: {type: array, items: {type: string}}
        version: {$ref: "#/components/schemas/Version"}
        lastModified: {$ref: "#/components/schemas/Time"}
        events:
          description: The last eight, newest first
          type: array
          items:
            type: object
            required: [time, transactionId, trigger, outcome]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              transactionId: {type: string}
              trigger: {$ref: "#/components/schemas/TriggerKind"}
              outcome: {type: string, enum: [sent, skipped, parked]}
              reason: {type: string}
              version: {$ref: "#/components/schemas/Version"}
              foundBy: {type: string, description: The pass or other look that found a harmful change which nobody had announced}
        dependencies: {$ref: "#/components/schemas/Neighbours"}
        dependants: {$ref: "#/components/schemas/Neighbours"}
        pending: {type: array, items: {$ref: "#/components/schemas/Work"}}
        takedowns: {type: array, items: {$ref: "#/components/schemas/Takedown"}}
        outputs:
          type: array
          items:
            type: object
            required: [output, version, state]
            properties: {output: {type: string}, version: {$ref: "#/components/schemas/Version"}, state: {type: string}, problem: {type: string}}
    Neighbours:
      type: object
      required: [total, uuids]
      properties:
        total: {type: integer}
        uuids: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/UUID"}}
    Work:
      type: object
      required: [uuid, kind, since, due, attempts]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        kind: {$ref: "#/components/schemas/WorkKind"}
        since: {$ref: "#/components/schemas/Time"}
        due: {$ref: "#/components/schemas/Time"}
        attempts: {type: integer}
        transactionId: {type: string}
        cause: {type: string, description: "The target of a refresh, or the kind of a parked event"}
        error: {type: string}
    DeadLetter:
      type: object
      required: [partition, offset, time, reason, source, size, preview]
      properties:
        partition: {type: integer}
        offset: {$ref: "#/components/schemas/Offset"}
        time: {$ref: "#/components/schemas/Time"}
        reason: {type: string}
        source: {type: string, description: topic/partition/offset}
        size: {type: integer}
        preview: {type: string, description: "Its first 2,000 bytes"}
        uuid: {$ref: "#/components/schemas/UUID"}
        transactionId: {type: string}
        replayed: {$ref: "#/components/schemas/Time"}
    Found:
      type: object
      required: [documents, byTransaction]
      properties:
        documents:
          type: array
          items: {type: object, required: [uuid, title, state], additionalProperties: {type: string}}
        byTransaction: {type: boolean}
        deadLetters: {type: array, items: {type: object}, description: Searched for only where no document has been found}
        kafkaError: {type: string, description: Why the dead letters and the events that wait could not all be searched}
    Removal:
      type: object
      required: [uuid, state, inForce, waiting, history]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        state: {type: string}
        inForce: {type: boolean, description: There is a takedown and it has reached everything}
        waiting: {type: array, items: {type: string}}
        history: {type: array, items: {$ref: "#/components/schemas/Takedown"}}
    Audit:
      description: checked and repaired count the last full pass and the background audit together
      type: object
      required: [running, checked, repaired, held, oldestCheckSeconds]
      properties:
        running: {type: boolean, description: "A full pass runs, or its changes are on their way through the brake"}
        asked: {type: boolean, description: An operator started the pass}
        cancelled: {type: boolean}
        started: {$ref: "#/components/schemas/Time"}
        rate: {type: integer}
        dryRun: {type: boolean}
        policy: {type: string}
        left: {type: integer}
        checked: {type: integer}
        repaired: {type: integer}
        wouldRepair: {type: integer}
        passChecked: {type: integer, description: The full pass's part of checked}
        passRepaired: {type: integer, description: Its part of repaired}
        unseen: {type: integer, description: Documents that the store lists and the service has never seen}
        failed: {type: integer}
        held: {type: integer, description: Harmful changes that wait for the brake or for an operator}
        heldByHarm: {type: object, additionalProperties: {type: integer}, description: "The parts of held, by remove, expose and degrade"}
        dismissed: {type: integer}
        list: {type: string, description: "The name of the list of held changes, for confirm and dismiss"}
        listed: {type: integer, description: The number of changes on that list}
        settled: {type: boolean, description: No change that a pass has found is on its way through the brake}
        brake: {type: string, description: Why changes wait for an operator}
        oldestCheck: {$ref: "#/components/schemas/Time"}
        oldestCheckSeconds: {type: integer}
        error: {type: string}
        heldRemovals: {type: array, description: The held changes of every harm, items: {$ref: "#/components/schemas/Finding"}}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        titles: {type: object, additionalProperties: {type: string}, description: "Those of the listed documents, by UUID"}
        next: {$ref: "#/components/schemas/UUID"}
    Finding:
      type: object
      required: [uuid, found, verdict, detail]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        found: {$ref: "#/components/schemas/Time"}
        verdict: {type: string, enum: [show, remove, keep, held, unseen, failed]}
        detail: {type: string}
        harm: {type: string, enum: [remove, expose, degrade], description: This and the members below are for a held change}
        status: {type: string, enum: [waiting, held, cancelled]}
        foundBy: {type: string}
        list: {type: string, description: The first list that has it}
    Takedown:
      type: object
      required: [uuid, scope, name, by, at]
      properties:
        uuid: {$ref: "#/components/schemas/UUID"}
        scope: {type: string, enum: [document, recipes]}
        name: {type: string, description: What the operator called the document}
        by: {type: string, description: The name of the API key}
        at: {$ref: "#/components/schemas/Time"}
        reason: {type: string}
        undoneBy: {type: string}
        undoneAt: {$ref: "#/components/schemas/Time"}
    Progress:
      type: object
      required: [running, listing, cancelled, total, done, failing, rate]
      properties:
        running: {type: boolean}
        listing: {type: boolean, description: Set while total is still growing}
        cancelled: {type: boolean}
        total: {type: integer}
        done: {type: integer, description: The sum of sent and skipped}
        sent: {type: integer}
        skipped: {type: integer}
        held: {type: integer, description: Those of skipped whose change the brake has not let through}
        dropped: {type: integer, description: Those that a cancel came before}
        unselected: {type: integer, description: Those that its filters have left out. They are not in total}
        listed: {type: integer, description: Lines of the document store's list that name a document}
        unreadable: {type: integer, description: Lines of the document store's list that name no document}
        failing: {type: integer}
        rate: {type: integer}
        error: {type: string, description: Why the document store's list has not been read}
    ReindexPlan:
      type: object
      required: [uuids]
      properties:
        uuids: {type: array, items: {$ref: "#/components/schemas/UUID"}}
        known: {type: integer, description: "For all: how many documents the service knows"}
    RecipeEntry:
      type: object
      required: [recipeUID, checksum, capiArticleId, sponsorshipCount]
      properties:
        recipeUID: {type: string}
        checksum: {type: string, description: The unpadded base64url SHA-256 of the content.}
        capiArticleId: {type: string, description: "The article's id, else its UUID."}
        sponsorshipCount: {type: integer}
        version: {type: integer, enum: [2, 3], description: Only where a version was asked for.}
    Curation:
      type: array
      items:
        type: object
        required: [title, items]
        properties:
          title: {type: string}
          items:
            type: array
            items:
              type: object
              properties:
                recipe: {type: object, required: [id], properties: {id: {type: string, description: A recipeUID.}}}
                collection: {type: object, required: [recipes], properties: {recipes: {type: array, items: {type: string}}}}
                chef: {type: object}
    RecipeIndex:
      type: object
      required: [schemaVersion, recipes, lastUpdated]
      properties:
        schemaVersion: {type: integer, enum: [1]}
        recipes: {type: array, description: Sorted by recipeUID., items: {$ref: "#/components/schemas/RecipeEntry"}}
        lastUpdated: {type: string, format: date-time}
    SnapshotListing:
      type: object
      required: [timestamp, info]
      properties:
        timestamp: {type: string, format: date-time}
        info:
          type: object
          required: [metadata, summary]
          properties:
            metadata: {type: object, required: [reason], properties: {reason: {type: string}}}
            summary: {type: object, description: The paths in SNAPSHOT_SUMMARY_FIELDS.}
    Page:
      type: object
      required: [basePath, uuid, type, title, html, version]
      additionalProperties: false
      properties:
        basePath: {type: string, pattern: "^/", maxLength: 1024}
        uuid: {$ref: "#/components/schemas/UUID"}
        type: {type: string}
        title: {type: string, minLength: 1}
        html: {type: string, minLength: 1}
        analytics:
          type: object
          properties:
            type: {type: string}
            section: {type: string, nullable: true}
            tags: {type: array, nullable: true, items: {type: string}}
            publishedDate: {type: string, nullable: true}
            lastModified: {type: string, nullable: true}
        version: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991}
    SearchResults:
      type: object
      required: [total, page, pages, results]
      properties:
        total: {type: integer}
        page: {type: integer}
        pages: {type: integer}
        results:
          type: array
          items:
            type: object
            required: [uuid, type, title, basePath, publishedDate]
            properties: {uuid: {$ref: '#/components/schemas/UUID'}, type: {type: string}, title: {type: string}, basePath: {type: string}, publishedDate: {type: string, format: date-time, nullable: true},
              excerpt: {type: string}, sponsor: {type: string}, withdrawn: {type: boolean}, lacksWords: {type: boolean},
              part: {type: object, required: [title, basePath], properties: {title: {type: string}, basePath: {type: string}}}}
    FrontsConfig:
      type: object
      required: [fronts]
      properties:
        fronts:
          type: object
          additionalProperties:
            type: object
            properties: {collections: {type: array, maxItems: 100, items: {type: string}}, webTitle: {type: string}, title: {type: string}, description: {type: string}, priority: {type: string}, isHidden: {type: boolean}}
        collections:
          type: object
          additionalProperties:
            type: object
            properties: {displayName: {type: string}, type: {type: string}, href: {type: string}, backfill: {type: object, properties: {type: {type: string}, query: {type: string}}}}
    FrontsCollection:
      type: object
      properties: {live: {$ref: '#/components/schemas/Trails'}, draft: {$ref: '#/components/schemas/Trails'}, treats: {$ref: '#/components/schemas/Trails'}}
    Trails:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          meta:
            type: object
            properties: {headline: {type: string}, trailText: {type: string}, byline: {type: string}, href: {type: string}, imageSrc: {type: string}, imageReplace: {type: boolean}, imageHide: {type: boolean},
              customKicker: {type: string}, showKickerCustom: {type: boolean}, isBoosted: {type: boolean}, group: {type: string}, snapType: {type: string}, snapUri: {type: string}, snapHeight: {type: integer}, supporting: {$ref: '#/components/schemas/Trails'}}
    PressedFront:
      type: object
      required: [id, seoData, frontProperties, collections, writtenAt]
      properties:
        id: {type: string}
        seoData: {type: object, properties: {id: {type: string}, webTitle: {type: string}, title: {type: string}, description: {type: string}}}
        frontProperties: {type: object}
        sections: {type: array, items: {type: object, properties: {title: {type: string}, url: {type: string}}}}
        writtenAt: {type: string, format: date-time}
        collections:
          type: array
          items:
            type: object
            properties: {id: {type: string}, displayName: {type: string}, href: {type: string}, url: {type: string}, collectionType: {type: string}, config: {type: object}, curated: {$ref: '#/components/schemas/Cards'}, backfill: {$ref: '#/components/schemas/Cards'}, treats: {$ref: '#/components/schemas/Cards'}}
    Cards:
      type: array
      items:
        type: object
        required: [type, header, card, supportingContent]
        properties:
          type: {type: string, enum: [CuratedContent, LinkSnap, LatestSnap]}
          uuid: {$ref: '#/components/schemas/UUID'}
          header: {type: object, properties: {headline: {type: string}, url: {type: string}, kicker: {type: string}}}
          card: {type: object, properties: {trailText: {type: string}, byline: {type: string}, image: {type: string}, imageReplaced: {type: boolean}, group: {type: string, enum: ['0', '1', '2', '3']}, isBoosted: {type: boolean},
            trailTextHtml: {type: string}, sponsor: {type: string}, webPublicationDate: {type: string, format: date-time}, lastModified: {type: string, format: date-time}, withdrawn: {type: boolean}, excludeFromRss: {type: boolean}}}
          embed: {type: object, required: [type, url], properties: {type: {type: string}, url: {type: string}, height: {type: integer}, html: {type: string, description: Not sanitised. Show it only in a sandboxed frame.}}}
          supportingContent: {$ref: '#/components/schemas/Cards'}
    FrontStatus:
      type: object
      required: [path, live, draft]
      properties: {path: {type: string}, configError: {type: string}, live: {$ref: '#/components/schemas/Pressing'}, draft: {$ref: '#/components/schemas/Pressing'}}
    Pressing:
      type: object
      required: [pressedAt, nextPress, problems]
      properties:
        pressedAt: {type: string, format: date-time, nullable: true}
        nextPress: {type: string, format: date-time}
        error: {type: string}
        problems: {type: array, items: {type: object, required: [collection, reason], properties: {collection: {type: string}, at: {type: string}, trail: {type: string}, reason: {type: string}}}}

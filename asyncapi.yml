asyncapi: 3.0.0
info:
  title: post-publication-combiner
  version: "1"
  description: |
    The events that the service reads, and the messages that it sends. api.yml describes its routes, and has the schemas that
    the two files share. The addresses of the channels are the default names of the topics.

    A record's value is an FTMSG envelope: the line "FTMSG/1.0", a line "Name: value" for each header, an empty line, and the
    payload as JSON. The service ends these lines with CRLF. It also reads LF, and a bare payload whose headers are the Kafka record's own.
    The headers below are the envelope's.
defaultContentType: application/json

channels:
  contentEvents:
    address: PostPublicationEvents
    description: KAFKA_CONTENT_TOPIC_NAME
    messages: {contentEvent: {$ref: "#/components/messages/ContentEvent"}}
  annotationsEvents:
    address: PostConceptAnnotations
    description: KAFKA_METADATA_TOPIC_NAME
    messages: {annotationsEvent: {$ref: "#/components/messages/AnnotationsEvent"}}
  combined:
    address: CombinedPostPublicationEvents
    description: KAFKA_COMBINED_TOPIC_NAME. It has the messages that events, dependencies, removals and second looks cause.
    messages: {combined: {$ref: "#/components/messages/Combined"}}
  forced:
    address: ForcedCombinedPostPublicationEvents
    description: KAFKA_FORCED_COMBINED_TOPIC_NAME. It has the messages that an operator has asked for.
    messages: {combined: {$ref: "#/components/messages/Combined"}}
  deadLetters:
    address: "{group}-dead-letters"
    description: Records that can never be read, as they came.
    parameters: {group: {description: KAFKA_CONSUMER_GROUP}}
    messages: {deadLetter: {$ref: "#/components/messages/DeadLetter"}}
  webhook:
    address: null
    description: Each address of WEBHOOK_URLS. The request has no envelope, and the headers are its own.
    messages: {webhook: {$ref: "#/components/messages/Webhook"}}

operations:
  receiveContentEvents: {action: receive, channel: {$ref: "#/channels/contentEvents"}}
  receiveAnnotationsEvents: {action: receive, channel: {$ref: "#/channels/annotationsEvents"}}
  sendCombined: {action: send, channel: {$ref: "#/channels/combined"}}
  sendForced: {action: send, channel: {$ref: "#/channels/forced"}}
  sendDeadLetters: {action: send, channel: {$ref: "#/channels/deadLetters"}}
  sendWebhooks: {action: send, channel: {$ref: "#/channels/webhook"}, bindings: {http: {method: POST}}}

components:
  messages:
    ContentEvent:
      summary: A document has been published, changed or deleted
      headers: {$ref: "#/components/schemas/EventHeaders"}
      payload: {schemaFormat: &openapi "application/vnd.oai.openapi;version=3.0.0", schema: {$ref: "api.yml#/components/schemas/ContentEvent"}}
    AnnotationsEvent:
      summary: A document's annotations have changed
      headers: {$ref: "#/components/schemas/EventHeaders"}
      payload: {schemaFormat: *openapi, schema: {$ref: "api.yml#/components/schemas/AnnotationsEvent"}}
    Combined:
      summary: The complete, current state of one document
      description: Delivery is at least once. Of two messages about a document, on either topic, the one with the higher version is at least as fresh.
      headers: {$ref: "#/components/schemas/CombinedHeaders"}
      payload: {schemaFormat: *openapi, schema: {$ref: "api.yml#/components/schemas/Message"}}
      bindings: {kafka: {key: {type: string, description: The document's UUID}}}
    DeadLetter:
      summary: A record with its own key, value and Kafka headers, and further Kafka headers that say where it came from and what is wrong with it
      contentType: application/octet-stream
    Webhook:
      summary: A document's current message, signed as the Standard Webhooks specification describes
      headers: {$ref: "#/components/schemas/WebhookHeaders"}
      payload: {schemaFormat: *openapi, schema: {$ref: "api.yml#/components/schemas/WebhookEvent"}}

  schemas:
    EventHeaders:
      type: object
      properties:
        X-Request-Id: {type: string, description: The transaction id. The service makes one where it is missing}
        Origin-System-Id: {type: string, description: An annotations event is read only where this has an accepted value}
        Message-Type: {type: string, description: concept-annotation marks an annotations event on either topic}
        Content-Type: {type: string}
        traceparent: {type: string}
    CombinedHeaders:
      type: object
      description: An event's message also has all the event's other headers.
      required: [X-Request-Id, Message-Type]
      properties:
        X-Request-Id: {type: string, minLength: 1}
        Message-Type: {type: string, enum: [cms-combined-content-published]}
        Origin-System-Id: {type: string}
        Content-Type: {type: string}
        traceparent: {type: string}
    WebhookHeaders:
      type: object
      required: [Webhook-Id, Webhook-Timestamp, Webhook-Signature]
      properties:
        Webhook-Id: {type: string, pattern: "^[^.]+$", description: The same for every try of one change}
        Webhook-Timestamp: {type: string, pattern: "^[0-9]+$", description: "The time of this try, in seconds since 1970"}
        Webhook-Signature: {type: string, pattern: "^v1,[^ ]+( v1,[^ ]+)*$", description: One signature for each secret}
        X-Request-Id: {type: string}
        traceparent: {type: string}

version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable: [bodyclose, containedctx, copyloopvar, depguard, errorlint, gocognit, gocritic, gosec, intrange, misspell,
           noctx, nolintlint, revive, testifylint, unconvert, unparam, usestdlibvars, usetesting, wastedassign]
  settings:
    depguard:
      # Each layer lists what it may import of this project. Other modules are free, but for kafka-go.
      rules:
        formats:
          list-mode: lax
          files: ["${base-path}/model/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/model
        rules:
          list-mode: lax
          files: ["${base-path}/processor/rules/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/model
        plumbing:
          list-mode: lax
          files: ["${base-path}/internal/{batch,budget,buffers,murmur,wait,web,schemas,health,tracing}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/wait
        infrastructure:
          list-mode: lax
          files: ["${base-path}/internal/{sqldb,stream,config,queue,bucket,cdn}/**", "${base-path}/clients/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/sqldb
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/tracing
            - post-publication-combiner/internal/wait
            - post-publication-combiner/model
        store:
          list-mode: lax
          files: ["${base-path}/internal/store/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/sqldb
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/wait
            - post-publication-combiner/model
            - post-publication-combiner/processor/rules
        beneath-the-look:
          list-mode: lax
          files: ["${base-path}/processor/{facts,dependencies}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/schemas
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/wait
            - post-publication-combiner/model
            - post-publication-combiner/processor/facts
            - post-publication-combiner/processor/rules
        the-look:
          list-mode: lax
          files: ["${base-path}/processor/*.go", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/tracing
            - post-publication-combiner/internal/wait
            - post-publication-combiner/model
            - post-publication-combiner/processor/dependencies
            - post-publication-combiner/processor/facts
            - post-publication-combiner/processor/rules
        above-the-look:
          list-mode: lax
          files: ["${base-path}/processor/{intake,passes,brake,latewrites,rewind}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/tracing
            - post-publication-combiner/internal/wait
            - post-publication-combiner/model
            - post-publication-combiner/processor$
            - post-publication-combiner/processor/facts
            - post-publication-combiner/processor/intake
            - post-publication-combiner/processor/rules
        feeding-outputs:
          list-mode: lax
          files: ["${base-path}/internal/{output,recovery,backup}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/bucket
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/cdn
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/sqldb
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/tracing
            - post-publication-combiner/internal/wait
            - post-publication-combiner/internal/web
            - post-publication-combiner/model
            - post-publication-combiner/processor/rules
        outputs:
          list-mode: lax
          files: ["${base-path}/outputs/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/bucket
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/cdn
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/output
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/schemas
            - post-publication-combiner/internal/sqldb
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/wait
            - post-publication-combiner/internal/web
            - post-publication-combiner/model
            - post-publication-combiner/outputs
            - post-publication-combiner/processor/rules
        content:
          list-mode: lax
          files: ["${base-path}/internal/content/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/content
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/schemas
            - post-publication-combiner/internal/sqldb
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/wait
            - post-publication-combiner/internal/web
            - post-publication-combiner/model
            - post-publication-combiner/processor$
            - post-publication-combiner/processor/intake
            - post-publication-combiner/processor/rewind
        ops:
          list-mode: lax
          files: ["${base-path}/internal/{ops,shadow}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal/backup
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/content
            - post-publication-combiner/internal/health
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/output
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/recovery
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/wait
            - post-publication-combiner/internal/web
            - post-publication-combiner/model
            - post-publication-combiner/processor
        serving:
          list-mode: lax
          files: ["${base-path}/internal/{server,console,cli}/**", "!$test"]
          deny: [{ pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }]
          allow:
            - post-publication-combiner/internal/backup
            - post-publication-combiner/internal/batch
            - post-publication-combiner/internal/budget
            - post-publication-combiner/internal/buffers
            - post-publication-combiner/internal/config
            - post-publication-combiner/internal/content
            - post-publication-combiner/internal/health
            - post-publication-combiner/internal/murmur
            - post-publication-combiner/internal/ops
            - post-publication-combiner/internal/output
            - post-publication-combiner/internal/queue
            - post-publication-combiner/internal/store
            - post-publication-combiner/internal/stream
            - post-publication-combiner/internal/wait
            - post-publication-combiner/internal/web
            - post-publication-combiner/model
            - post-publication-combiner/processor/intake
            - post-publication-combiner/processor/passes
            - post-publication-combiner/processor/rules
        kafka-stays-in-stream:
          files: ["!**/stream/*.go"]
          deny:
            - { pkg: github.com/segmentio/kafka-go, desc: stream owns all Kafka traffic }
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G115 # Conversions between Kafka's, the database's and Go's integers are of values that fit.
        - G304 # Files are read from paths that the operator gives.
        - G404 # Jitter and tokens need no secure randomness; secrets come from crypto/rand.
    testifylint:
      disable:
        - require-error # require may not be used off the test's goroutine.
        - encoded-compare # The exact bytes of JSON are often the point.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs and write files of their own choosing, and their helpers name what they could fix.
      - path: (_test\.go|test/.*)$
        linters: [gosec, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [post-publication-combiner]

version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable: [bodyclose, containedctx, copyloopvar, depguard, errorlint, gocognit, gocritic, gosec, intrange, lll, misspell,
           noctx, nolintlint, revive, testifylint, unconvert, unparam, usestdlibvars, usetesting, wastedassign]
  settings:
    depguard:
      # One rule for each top folder, from the bottom up, with what it may import of this project. app/ may import all of it.
      rules:
        model:
          list-mode: lax
          files: ["${base-path}/model/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
            - { pkg: net/http, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/model
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/internal
            - post-publication-combiner/model
            - post-publication-combiner/processor/rules
        clients:
          list-mode: lax
          files: ["${base-path}/clients/*.go", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/internal
            - post-publication-combiner/model
        # The rules do no I/O.
        rules:
          list-mode: lax
          files: ["${base-path}/processor/rules/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
            - { pkg: net/http, desc: see the layers in docs/architecture.md }
            - { pkg: database/sql, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/model
        processor:
          list-mode: lax
          files: ["${base-path}/processor/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/clients$
            - post-publication-combiner/internal
            - post-publication-combiner/model
            - post-publication-combiner/processor
        # The built-in store stands in for upstream, and also announces its writes as a publisher does.
        content-store:
          list-mode: lax
          files: ["${base-path}/clients/content/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/clients
            - post-publication-combiner/internal
            - post-publication-combiner/model
            - post-publication-combiner/processor
        outputs:
          list-mode: lax
          files: ["${base-path}/outputs/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: see the layers in docs/architecture.md }
          allow:
            - post-publication-combiner/clients$
            - post-publication-combiner/internal
            - post-publication-combiner/model
            - post-publication-combiner/outputs
            - post-publication-combiner/processor/rules
        kafka-stays-in-stream:
          files: ["!**/stream/*.go", "!${base-path}/examples/**"]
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
    lll:
      line-length: 140
      tab-width: 1
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs and write files of their own choosing, and their helpers name what they could fix.
      - path: (_test\.go|test/.*)$
        linters: [gosec, unparam]
      # The examples call the address that their user gives them.
      - path: examples/
        text: G704

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [post-publication-combiner]

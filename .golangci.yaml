version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable: [bodyclose, containedctx, copyloopvar, depguard, errorlint, gocognit, gocritic, gosec, intrange, misspell,
           noctx, nolintlint, revive, testifylint, unconvert, unparam, usestdlibvars, usetesting, wastedassign]
  settings:
    depguard:
      rules:
        model-is-pure:
          files: ["**/model/*.go", "!$test"]
          deny:
            - { pkg: post-publication-combiner, desc: model imports nothing of this project }
        processor-knows-no-output:
          files: ["**/processor/*.go", "**/clients/*.go", "**/store/*.go", "**/stream/*.go", "**/config/*.go", "!$test"]
          deny:
            - { pkg: post-publication-combiner/outputs, desc: imports point inward }
            - { pkg: post-publication-combiner/server, desc: imports point inward }
        outputs-know-no-processor:
          files: ["**/outputs/**", "!$test"]
          deny:
            - { pkg: post-publication-combiner/processor, desc: outputs learn everything from the topics }
            - { pkg: post-publication-combiner/server, desc: outputs are handed their routes }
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

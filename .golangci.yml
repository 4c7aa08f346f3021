version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errname
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A failed write to a bufio.Writer surfaces at Flush; messages are best effort.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
    gocognit:
      min-complexity: 40
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A row of a test's table reads best on one line.
      - linters: [lll]
        path: _test\.go
      # Closing what was only read cannot lose data.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true

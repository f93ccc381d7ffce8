package sqldb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A step is the statements that PostgreSQL runs as one. They have the same Merged and different subjects, or there is only one.
type step []Statement

// plan orders the statements of a group's operations for PostgreSQL. Each operation's statements keep their order.
//
// The statements with which the operations begin run first and are merged, as far as they have a merged form. The other statements
// follow in the order of their keys, so that replicas do not deadlock over them. Operations that share a key keep to that order
// altogether, since one may depend on a row that the other changes.
func plan(operations [][]Statement) []step {
	shared := sharedKeys(operations)
	mayRunFirst := func(s Statement) bool { return s.Merged != "" && !s.KeepsPlace && !shared[s.Key] }
	var waves [][]Statement // waves[i] has the i-th statement of each operation.
	var singles []Statement
	for _, statements := range operations {
		count := 0
		for count < len(statements) && mayRunFirst(statements[count]) {
			if count == len(waves) {
				waves = append(waves, nil)
			}
			waves[count] = append(waves[count], statements[count])
			count++
		}
		singles = append(singles, statements[count:]...)
	}

	var steps []step
	for _, wave := range waves {
		steps = append(steps, byMergedForm(wave)...)
	}
	sortByKey(singles)
	return append(steps, mergeNeighbours(singles)...)
}

// sharedKeys has the keys that more than one operation names.
func sharedKeys(operations [][]Statement) map[string]bool {
	shared, firstUser := map[string]bool{}, make(map[string]int, len(operations))
	for i, statements := range operations {
		for _, s := range statements {
			if user, seen := firstUser[s.Key]; !seen {
				firstUser[s.Key] = i
			} else if user != i {
				shared[s.Key] = true
			}
		}
	}
	return shared
}

func byMergedForm(statements []Statement) (steps []step) {
	sortByKey(statements)
	for _, s := range statements {
		i := slices.IndexFunc(steps, func(others step) bool { return others[0].Merged == s.Merged })
		if i < 0 {
			steps = append(steps, step{s})
		} else {
			steps[i] = append(steps[i], s)
		}
	}
	return steps
}

// mergeNeighbours makes steps of statements without changing their order.
func mergeNeighbours(statements []Statement) (steps []step) {
	for len(statements) > 0 {
		count := mergeableCount(statements)
		steps = append(steps, statements[:count])
		statements = statements[count:]
	}
	return steps
}

// mergeableCount returns how many statements at the start of a list can be one step.
func mergeableCount(statements []Statement) int {
	if statements[0].Merged == "" {
		return 1
	}
	subjects := map[string]bool{}
	for i, s := range statements {
		if s.Merged != statements[0].Merged || subjects[s.subject()] {
			return i
		}
		subjects[s.subject()] = true
	}
	return len(statements)
}

// subject is the first argument of a statement that has a merged form. The merged query's results are told apart by it.
func (s *Statement) subject() string { return s.Args[0].(string) }

var parameter = regexp.MustCompile(`\$(\d+)`)

// Merge makes the Merged form of a statement whose arguments have the types of examples: string, int64, bool or []byte.
//
// In query, the table "given" has a row for each statement, $n is that statement's argument, and $keys is the array of every $1.
// A query that joins a table should also match its key against $keys. Otherwise a plan that was made while the table was small
// may scan all of it. The query returns at most one row for each $1 that it finds or changes, with that $1 in the first column.
// Only a query whose statements have neither Read nor Changed may return no rows.
func Merge(query string, examples ...any) string {
	names, arrays := make([]string, len(examples)), make([]string, len(examples))
	for i, example := range examples {
		names[i] = fmt.Sprintf("arg%d", i+1)
		arrays[i] = fmt.Sprintf("$%d::%s[]", i+1, postgresType(example))
	}
	query = parameter.ReplaceAllString(query, "given.arg$1")
	query = strings.ReplaceAll(query, "$keys", "$1")
	return `WITH given (` + strings.Join(names, ", ") + `) AS (SELECT * FROM unnest(` + strings.Join(arrays, ", ") + `)) ` + query
}

func postgresType(example any) string {
	switch example.(type) {
	case int64:
		return "bigint"
	case bool:
		return "boolean"
	case []byte:
		return "bytea"
	}
	return "text"
}

// arrays has an array for each argument, with an element for each statement.
func (s step) arrays() []any {
	arrays := make([]any, len(s[0].Args))
	for i, example := range s[0].Args {
		switch example.(type) {
		case int64:
			arrays[i] = argumentsAt[int64](s, i)
		case bool:
			arrays[i] = argumentsAt[bool](s, i)
		case []byte:
			arrays[i] = argumentsAt[[]byte](s, i)
		default:
			arrays[i] = argumentsAt[string](s, i)
		}
	}
	return arrays
}

func argumentsAt[T any](s step, position int) []T {
	arguments := make([]T, len(s))
	for i := range s {
		arguments[i] = s[i].Args[position].(T)
	}
	return arguments
}

// distribute gives each statement its row of the merged result, or tells it that it has none.
func (s step) distribute(rows pgx.Rows) error {
	unanswered := make(map[string]*Statement, len(s))
	for i := range s {
		unanswered[s[i].subject()] = &s[i]
	}
	for rows.Next() {
		key := string(rows.RawValues()[0])
		if err := unanswered[key].answer(&fewRows{rows, 1}); err != nil {
			return err
		}
		delete(unanswered, key)
	}
	for _, statement := range unanswered {
		if err := statement.answer(&fewRows{rows, 0}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Statement) answer(rows *fewRows) error {
	if s.Changed != nil {
		*s.Changed = rows.left
	}
	if s.Read != nil {
		return s.Read(rows)
	}
	return nil
}

// fewRows is a result that has only the current row of another, or no row.
type fewRows struct {
	Rows
	left int64
}

func (r *fewRows) Next() bool {
	r.left--
	return r.left >= 0
}

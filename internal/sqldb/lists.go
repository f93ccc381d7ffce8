package sqldb

import (
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// OneOf returns a condition such as "IN (…)" to follow a column, and the argument for its parameter, $n.
// The SQL is the same for any number of values, so it stays prepared.
func OneOf[T ~string | ~int64](db *DB, n int, values []T) (condition string, arg any) {
	if db.postgres {
		return fmt.Sprintf("= ANY($%d)", n), values
	}
	return fmt.Sprintf("IN (SELECT value FROM json_each($%d))", n), jsonList(values)
}

// Values returns a table with the one column "value", and the argument for its parameter, $n.
func Values[T ~string | ~int64](db *DB, n int, values []T) (table string, arg any) {
	switch {
	case !db.postgres:
		return fmt.Sprintf("json_each($%d)", n), jsonList(values)
	case reflect.TypeFor[T]().Kind() == reflect.String:
		// The subquery hides the list's length. PostgreSQL would otherwise plan the query again for each call, as in every poll of the queue.
		return fmt.Sprintf("unnest((SELECT $%d::text[])) AS value", n), values
	}
	return fmt.Sprintf("unnest($%d::bigint[]) AS value", n), values
}

func jsonList[T ~string | ~int64](values []T) string {
	list, _ := json.Marshal(values, jsontext.AllowInvalidUTF8(true)) // Strings and integers cannot fail.
	return string(list)
}

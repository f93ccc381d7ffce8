package sqldb

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Schema is one owner's migrations: see Migrate.
type Schema struct {
	Owner string
	Files fs.FS
	// AroundRestore, where set, runs the replacement of all tables by a backup's, and may carry rows over it.
	AroundRestore func(tx Querier, replace func() error) error
}

// Owners lists those that have tables here, and fails where one is not known.
func (db *DB) Owners(ctx context.Context, known []Schema) ([]Schema, error) {
	tables, err := All(db.Read(ctx), Column[string], listVersionTables(db.postgres))
	if err != nil {
		return nil, err
	}
	var owners []Schema
	for _, schema := range known {
		if at := slices.Index(tables, "migrations_"+schema.Owner); at >= 0 {
			owners = append(owners, schema)
			tables = slices.Delete(tables, at, at+1)
		}
	}
	if len(tables) > 0 {
		return nil, fmt.Errorf("%s is not known: %w", tables[0], ErrNewerSchema)
	}
	return owners, nil
}

// Version is that of an owner's last migration.
func (db *DB) Version(ctx context.Context, owner string) (version int, err error) {
	_, err = db.Read(ctx).Row(currentVersion(owner)).Scan(&version)
	return version, err
}

// Table is one that both databases have.
type Table struct {
	Name    string
	Columns []TableColumn
	// Terms marks a full-text index with the one column terms: FTS5 in SQLite, and a tsvector in PostgreSQL.
	Terms bool
}

// TableColumn has its type as SQLite declares it.
type TableColumn struct {
	Name, Type string
	Required   bool
}

// Tables lists a SQLite database's, without those of its migrations.
func (db *DB) Tables(ctx context.Context) ([]Table, error) {
	tables, err := All(db.Read(ctx), func(t *Table) []any { return []any{&t.Name, &t.Terms} }, listTables)
	for i := 0; i < len(tables) && err == nil; i++ {
		tables[i].Columns, err = All(db.Read(ctx), func(c *TableColumn) []any { return []any{&c.Name, &c.Type, &c.Required} }, listColumns, tables[i].Name)
		if tables[i].Terms {
			tables[i].Columns = []TableColumn{{"rowid", "BIGINT", true}, {"terms", "TEXT", true}}
		}
	}
	return tables, err
}

// Bulk runs one transaction of any length and size. On PostgreSQL it sees the database as it was at its start where
// it only reads. On SQLite nothing else is written meanwhile.
func (db *DB) Bulk(ctx context.Context, readOnly bool, work func(BulkTx) error) error {
	return db.engine.bulk(ctx, readOnly, withDeferred(func(q Querier) error { return work(BulkTx{q, db.postgres}) }))
}

// BulkTx is such a transaction.
type BulkTx struct {
	Querier
	postgres bool
}

// A statement takes this many rows, unless they have more bytes.
const rowsAtOnce, bytesAtOnce = 200, 4 << 20

// Replace gives some tables the rows that another database has, and counts them.
func (tx BulkTx) Replace(tables []Table, source BulkTx) (rows int64, err error) {
	for _, statement := range clearTables(tables, tx.postgres) {
		if _, err := tx.Exec(statement); err != nil {
			return 0, err
		}
	}
	for _, table := range tables {
		copied, err := tx.fill(table, source)
		if err != nil {
			return 0, fmt.Errorf("the table %s: %w", table.Name, err)
		}
		rows += copied
	}
	if !tx.postgres {
		return rows, nil
	}
	sequences, err := All(tx.Querier, Column[string], listSequenceResets)
	for i := 0; i < len(sequences) && err == nil; i++ {
		_, err = tx.Exec(sequences[i])
	}
	return rows, err
}

func (tx BulkTx) fill(table Table, source BulkTx) (copied int64, err error) {
	if table.Terms && !source.postgres {
		if _, err := source.Exec(openTerms(table)); err != nil {
			return 0, err
		}
	}
	var values []any
	size := 0
	flush := func() error {
		// One length of statement besides the single row keeps the prepared ones few.
		step := len(table.Columns)
		if len(values) == rowsAtOnce*step {
			step = len(values)
		}
		for part := range slices.Chunk(values, step) {
			if _, err := tx.Exec(insertRows(table, len(part)/len(table.Columns), tx.postgres), part...); err != nil {
				return err
			}
		}
		values, size = values[:0], 0
		return nil
	}
	err = source.query(selectRows(table, source.postgres), nil, func(rows Rows) error {
		for rows.Next() {
			row, bytes, err := scanPortable(rows, table)
			if err != nil {
				return err
			}
			values = append(values, row...)
			size += bytes
			copied++
			if len(values) < rowsAtOnce*len(row) && size < bytesAtOnce {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return copied, flush()
}

// scanPortable gives a row's values as either database takes them.
func scanPortable(rows Rows, table Table) (values []any, size int, err error) {
	values, into := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i := range values {
		into[i] = &values[i]
	}
	if err := rows.Scan(into...); err != nil {
		return nil, 0, err
	}
	for i, column := range table.Columns {
		switch value := values[i].(type) {
		case int64:
			if strings.EqualFold(column.Type, "BOOLEAN") {
				values[i] = value != 0
			}
		case string:
			size += len(value)
			if strings.EqualFold(column.Type, "BLOB") {
				values[i] = []byte(value)
			}
		case []byte:
			size += len(value)
			if strings.EqualFold(column.Type, "TEXT") {
				values[i] = string(value)
			} else if value == nil && column.Required {
				values[i] = []byte{}
			}
		}
	}
	return values, size, nil
}

// CopyTo writes a SQLite database as it is now to a new file.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	_, err := db.Read(ctx).Exec(vacuumInto, path)
	return err
}

// Sound fails where a SQLite file is damaged.
func (db *DB) Sound(ctx context.Context) error {
	var verdict string
	if _, err := db.Read(ctx).Row(quickCheck).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("it is damaged: %.200s", verdict)
}

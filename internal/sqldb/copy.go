package sqldb

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Schema is the migrations of one owner, which is a package that has tables. See Migrate.
type Schema struct {
	Owner string
	Files fs.FS
	// AroundRestore, where set, wraps a restore. It must call replace, which replaces all tables with the backup's, and may keep rows
	// from before.
	AroundRestore func(tx Querier, replace func() error) error
}

// Owners returns the known schemas that have tables in this database. It fails where the database has tables of an unknown owner.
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

// Version returns the number of an owner's last applied migration.
func (db *DB) Version(ctx context.Context, owner string) (version int, err error) {
	_, err = db.Read(ctx).Row(currentVersion(owner)).Scan(&version)
	return version, err
}

// Table describes a table that SQLite and PostgreSQL both have.
type Table struct {
	Name    string
	Columns []TableColumn
	// Terms marks a full-text index with the one column terms: FTS5 in SQLite, and a tsvector in PostgreSQL.
	Terms bool
}

// TableColumn describes a column, with its type as SQLite declares it.
type TableColumn struct {
	Name, Type string
	Required   bool
}

// Tables lists the tables of a SQLite database, without the tables that record migrations.
func (db *DB) Tables(ctx context.Context) ([]Table, error) {
	tables, err := All(db.Read(ctx), func(t *Table) []any { return []any{&t.Name, &t.Terms} }, listTables)
	if err != nil {
		return nil, err
	}
	columnFields := func(c *TableColumn) []any { return []any{&c.Name, &c.Type, &c.Required} }
	for i, table := range tables {
		if table.Terms {
			tables[i].Columns = []TableColumn{{"rowid", "BIGINT", true}, {"terms", "TEXT", true}}
			continue
		}
		tables[i].Columns, err = All(db.Read(ctx), columnFields, listColumns, table.Name)
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// Bulk runs one transaction of any length and size. On PostgreSQL, a read-only transaction sees the database as it was at the start.
// On SQLite, nothing else is written during a transaction that writes.
func (db *DB) Bulk(ctx context.Context, readOnly bool, work func(BulkTx) error) error {
	return db.engine.bulk(ctx, readOnly, withDeferred(func(q Querier) error { return work(BulkTx{q, db.postgres}) }))
}

// BulkTx is a transaction of Bulk.
type BulkTx struct {
	Querier
	postgres bool
}

// One INSERT takes rowsAtOnce rows, unless they have more than bytesAtOnce.
const rowsAtOnce, bytesAtOnce = 200, 4 << 20

// Replace empties some tables, fills them with the rows that source has, and counts the rows.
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
	if err != nil {
		return 0, err
	}
	return rows, tx.ExecAll(sequences...)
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
		// Rows go either rowsAtOnce or one to a statement, so that each table needs only two prepared statements.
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

// scanPortable returns a row's values in types that both databases accept, and their size in bytes.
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

// CheckIntegrity fails where a SQLite file is damaged.
func (db *DB) CheckIntegrity(ctx context.Context) error {
	var verdict string
	if _, err := db.Read(ctx).Row(quickCheck).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("it is damaged: %.200s", verdict)
}

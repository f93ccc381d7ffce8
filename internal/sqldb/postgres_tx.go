package sqldb

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/stdlib"
)

// postgresTx is a transaction that saves round trips. With all outputs on, those would cost more than the statements that they carry.
type postgresTx struct {
	tx   *sql.Tx
	conn *sql.Conn
	// unsent has the statements of Querier.Send that wait for the next round trip.
	unsent []Statement
}

func (t *postgresTx) hold(statements []Statement) { t.unsent = append(t.unsent, statements...) }

func (t *postgresTx) flush(ctx context.Context) error {
	if len(t.unsent) == 0 {
		return nil
	}
	steps := mergeNeighbours(t.unsent)
	t.unsent = nil
	return t.conn.Raw(func(driver any) error { return sendBatch(ctx, driver.(*stdlib.Conn).Conn(), steps) })
}

func (t *postgresTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := t.flush(ctx); err != nil {
		return nil, err
	}
	return t.tx.ExecContext(ctx, query, args...)
}

func (t *postgresTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := t.flush(ctx); err != nil {
		return nil, err
	}
	return t.tx.QueryContext(ctx, query, args...)
}

func (e *postgresEngine) transact(ctx context.Context, _ bool, change func(Querier) error) error {
	return e.mend(ctx, e.transactOnce(ctx, change))
}

func (e *postgresEngine) transactOnce(ctx context.Context, change func(Querier) error) error {
	conn, err := e.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	pipe := &postgresTx{tx: tx, conn: conn}
	if e.pooled.Load() {
		_, err = tx.ExecContext(ctx, beginPooled)
	}
	if err == nil {
		err = change(Querier{ctx: ctx, runner: pipe})
	}
	if err == nil {
		err = pipe.flush(ctx)
	}
	if err != nil {
		_ = tx.Rollback() // It fails only where the transaction has ended anyway.
		return err
	}
	return tx.Commit()
}

package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// prepared keeps statements compiled, which for SQLite costs more than running them.
type prepared struct {
	preparer
	mu         sync.Mutex
	statements map[string]*sql.Stmt
}

type preparer interface {
	runner
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// maxPrepared bounds the cache against queries that are built from user input.
const maxPrepared = 256

func newPrepared(on preparer) *prepared {
	return &prepared{preparer: on, statements: map[string]*sql.Stmt{}}
}

// statement returns the compiled query, or nil where the cache is full or the query is invalid. Running it unprepared then reports any
// error.
func (p *prepared) statement(ctx context.Context, query string) *sql.Stmt {
	p.mu.Lock()
	defer p.mu.Unlock()
	statement := p.statements[query]
	if statement == nil && len(p.statements) < maxPrepared {
		statement, _ = p.PrepareContext(ctx, query)
		if statement != nil {
			p.statements[query] = statement
		}
	}
	return statement
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.ExecContext(ctx, args...)
	}
	return p.preparer.ExecContext(ctx, query, args...)
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return p.preparer.QueryContext(ctx, query, args...)
}

func (p *prepared) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, statement := range p.statements {
		err = errors.Join(err, statement.Close())
	}
	return err
}

package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// postgresConnections is for outputs and routes. The processor has one more to itself.
	postgresConnections = 10
	applicationName     = "post-publication-combiner"
	lockNotAvailable    = "55P03"
	deadlockDetected    = "40P01"
)

var sessionSettings = map[string]string{
	"application_name": applicationName,
	// These keep a frozen replica from blocking the others.
	"idle_in_transaction_session_timeout": "5s", "lock_timeout": "6s",
	// Every frequent query has an index. The planner would pass it over while a table is new or small, and that plan
	// would outlive the table's growth. The high cost that this gives the other queries must not set off compiling.
	"enable_seqscan": "off", "jit": "off",
}

// A replica that froze halfway through sending a group is not idle, so no time-out ends its session.
const endFrozenSessions = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND usename = current_user AND application_name = $1
	AND wait_event IN ('ClientRead', 'ClientWrite') AND backend_xid IS NOT NULL AND state_change < now() - interval '5 seconds'`

type postgresEngine struct {
	groups *pgxpool.Pool
	pool   *sql.DB
}

func openPostgres(url string) (engine, *sql.DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, nil, errors.New("DATABASE_URL is not a PostgreSQL URL, such as postgres://user:password@host:5432/database") // err may quote the password.
	}
	for name, value := range sessionSettings {
		config.ConnConfig.RuntimeParams[name] = cmp.Or(config.ConnConfig.RuntimeParams[name], value)
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	pool := stdlib.OpenDB(*config.ConnConfig.Copy())
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)

	config.MaxConns, config.MinConns = 1, 0
	groups, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, nil, errors.Join(err, pool.Close())
	}
	return &postgresEngine{groups, pool}, pool, nil
}

// commit is one pipeline, which PostgreSQL runs as one transaction.
func (e *postgresEngine) commit(ctx context.Context, statements []Statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		switch queued := batch.Queue(s.Query, s.Args...); {
		case s.Read != nil:
			queued.Query(func(rows pgx.Rows) error { return s.Read(rows) })
		case s.Changed != nil:
			queued.Exec(func(tag pgconn.CommandTag) error {
				*s.Changed = tag.RowsAffected()
				return nil
			})
		}
	}
	return e.unblock(ctx, e.groups.SendBatch(ctx, &batch).Close())
}

func (e *postgresEngine) transact(ctx context.Context, change func(Querier) error) error {
	tx, err := e.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(Querier{ctx, tx}); err != nil {
		_ = tx.Rollback() // It fails only where the transaction has ended anyway.
		return e.unblock(ctx, err)
	}
	return tx.Commit()
}

func (e *postgresEngine) unblock(ctx context.Context, err error) error {
	if hasCode(err, lockNotAvailable) {
		_, ended := e.pool.ExecContext(ctx, endFrozenSessions, applicationName)
		return errors.Join(err, ended)
	}
	return err
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func (e *postgresEngine) reader() runner { return e.pool }

// The classes are bad data, a broken constraint and a value past a limit.
func (*postgresEngine) permanent(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"22", "23", "54"}, failure.Code[:2])
}

func (e *postgresEngine) close() error {
	e.groups.Close()
	return e.pool.Close()
}

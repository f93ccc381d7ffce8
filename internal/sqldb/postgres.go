package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"

	"post-publication-combiner/internal/wait"
)

const (
	// postgresConnections is the size of the pool for outputs and routes. The group commit has one more connection to itself.
	postgresConnections = 10
	// pooledConnections takes the place of postgresConnections behind a pooler. It lets three replicas fit into PgBouncer's default of
	// 20 sessions.
	pooledConnections = 5
	connectTimeout    = 5 * time.Second
	// silenceLimit is how long an answer may be awaited before the server is asked whether it is still at work.
	silenceLimit = 8 * time.Second

	lockNotAvailable    = "55P03"
	deadlockDetected    = "40P01"
	readOnlyTransaction = "25006"
)

var errReadOnly = errors.New("PostgreSQL is read-only; after a failover, does DATABASE_URL lead to the new primary?")

var sessionSettings = map[string]string{
	"idle_in_transaction_session_timeout": idleInTransactionTimeout, "lock_timeout": lockTimeout,
	// Every frequent query has an index. The planner would pass it over while a table is new or small, and that plan
	// would outlive the table's growth. The high cost that this gives the other queries must not set off compiling.
	"enable_seqscan": "off", "jit": "off",
}

type postgresEngine struct {
	// groups has the one connection for the group commit. shared has the other connections, and pool is shared's database/sql
	// interface.
	groups, shared *pgxpool.Pool
	pool           *sql.DB
	// plain configures a connection that needs no session state, and so works behind any pooler.
	plain   *pgx.ConnConfig
	sockets sockets
	// pooled is set where the last connection led to a pooler.
	pooled   atomic.Bool
	renewals rate.Sometimes
	watching sync.WaitGroup
}

// openPostgres connects to nothing yet. It watches its connections for silence until open ends.
func openPostgres(open context.Context, url string, log logrus.FieldLogger) (engine, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// err may quote the password.
		return nil, errors.New("DATABASE_URL is not a PostgreSQL URL, such as postgres://user:password@host:5432/database")
	}
	e := &postgresEngine{renewals: rate.Sometimes{Interval: time.Second}}
	each := config.ConnConfig
	each.RuntimeParams["application_name"] = cmp.Or(each.RuntimeParams["application_name"], applicationName)
	each.ConnectTimeout = cmp.Or(each.ConnectTimeout, connectTimeout)
	each.DialFunc = e.sockets.dialer(open, each.ConnectTimeout)
	e.plain = each.Copy()
	e.plain.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.BeforeConnect = e.fit
	config.MinConns = 0

	config.MaxConns = postgresConnections
	e.shared, err = pgxpool.NewWithConfig(context.WithoutCancel(open), config.Copy())
	if err != nil {
		return nil, err
	}
	e.pool = stdlib.OpenDBFromPool(e.shared)
	e.pool.SetMaxOpenConns(pooledConnections)
	config.MaxConns = 1
	e.groups, err = pgxpool.NewWithConfig(context.WithoutCancel(open), config)
	if err != nil {
		e.shared.Close()
		return nil, err
	}
	e.watching.Go(func() { e.watch(open, log) })
	return e, nil
}

// ask runs a query on a connection of its own, and returns the process ID that the connection was told.
func (e *postgresEngine) ask(ctx context.Context, query string, into any) (told uint32, err error) {
	ctx, cancel := context.WithTimeout(ctx, e.plain.ConnectTimeout+time.Second)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, e.plain)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	return conn.PgConn().PID(), conn.QueryRow(ctx, query).Scan(into)
}

// fit adapts the settings of a connection that is about to be made to a pooler, if there is one. A pooler shows by the process ID that
// it makes up. It refuses settings at the start of a session, and may run each transaction in another session, which has prepared
// nothing.
func (e *postgresEngine) fit(ctx context.Context, config *pgx.ConnConfig) error {
	var actual uint32
	told, err := e.ask(ctx, backendPID, &actual)
	if err != nil {
		return err
	}
	pooled := told != actual
	e.pooled.Store(pooled)
	if pooled {
		e.pool.SetMaxOpenConns(pooledConnections)
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		return nil
	}
	e.pool.SetMaxOpenConns(postgresConnections)
	for name, value := range sessionSettings {
		config.RuntimeParams[name] = cmp.Or(config.RuntimeParams[name], value)
	}
	return nil
}

// watch cuts the connections whose server has fallen silent. A plain time limit would also end a long migration or backup.
func (e *postgresEngine) watch(ctx context.Context, log logrus.FieldLogger) {
	for wait.Sleep(ctx, time.Second) {
		if len(e.sockets.silentFor(silenceLimit)) == 0 {
			continue
		}
		var working bool
		_, err := e.ask(ctx, isWorkingLong, &working)
		// A server that refuses another connection is alive, and may well be working.
		if _, refused := errors.AsType[*pgconn.PgError](err); working || refused {
			continue
		}
		wait.Sleep(ctx, 200*time.Millisecond) // The work may have ended just now.
		if silent := e.sockets.silentFor(silenceLimit); len(silent) > 0 {
			log.Warn("PostgreSQL has fallen silent; connecting again")
			e.renew()
			cut(silent)
		}
	}
}

// renew replaces every connection, each as soon as it is not in use.
func (e *postgresEngine) renew() {
	e.groups.Reset()
	e.shared.Reset()
}

// commit sends the operations as one pipeline, which PostgreSQL runs as one transaction.
func (e *postgresEngine) commit(ctx context.Context, operations [][]Statement) error {
	return e.mend(ctx, e.groups.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		steps := plan(operations)
		if e.pooled.Load() {
			steps = slices.Insert(steps, 0, step{{Query: beginPooled}})
		}
		return sendBatch(ctx, conn.Conn(), steps)
	}))
}

func sendBatch(ctx context.Context, conn *pgx.Conn, steps []step) error {
	var batch pgx.Batch
	for _, statements := range steps {
		s := &statements[0]
		if len(statements) > 1 {
			batch.Queue(s.Merged, statements.arrays()...).Query(statements.distribute)
			continue
		}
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
	return conn.SendBatch(ctx, &batch).Close()
}

// bulk starts again after losing a deadlock to a running replica, which can only be while it takes its locks.
func (e *postgresEngine) bulk(ctx context.Context, readOnly bool, work func(Querier) error) error {
	options := &sql.TxOptions{ReadOnly: readOnly}
	if readOnly {
		options.Isolation = sql.LevelRepeatableRead
	}
	for {
		tx, err := e.pool.BeginTx(ctx, options)
		if err != nil {
			return err
		}
		if _, err = tx.ExecContext(ctx, withoutTimeouts); err == nil {
			err = work(Querier{ctx: ctx, runner: tx})
		}
		if err == nil {
			return tx.Commit()
		}
		_ = tx.Rollback() // It fails only where the transaction has ended anyway.
		if !hasCode(err, deadlockDetected) {
			return err
		}
	}
}

// mend returns err, after it has done what may let the next try succeed: it ends a frozen replica's sessions, or reconnects after a
// failover.
func (e *postgresEngine) mend(ctx context.Context, err error) error {
	if hasCode(err, lockNotAvailable) {
		_, ended := e.pool.ExecContext(ctx, endFrozenSessions)
		return errors.Join(err, ended)
	}
	if hasCode(err, readOnlyTransaction) || errors.Is(err, errReadOnly) {
		e.renewals.Do(e.renew)
	}
	return err
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func hasClass(err error, classes ...string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(classes, failure.Code[:2])
}

func (e *postgresEngine) reader() runner { return e.pool }

func (e *postgresEngine) mark(ctx context.Context) (snapshot string, err error) {
	_, err = Querier{ctx: ctx, runner: e.pool}.Row(currentSnapshot).Scan(&snapshot)
	return snapshot, err
}

func (e *postgresEngine) probe(ctx context.Context) (Statement, error) {
	writable := Statement{Query: isReadOnly, Read: func(rows Rows) error {
		var readOnly bool
		if rows.Next() && rows.Scan(&readOnly) == nil && readOnly {
			return errReadOnly
		}
		return nil
	}}
	return writable, e.mend(ctx, Querier{ctx: ctx, runner: e.pool}.query(writable.Query, nil, writable.Read))
}

// permanent knows the SQLSTATE classes for bad data, a broken constraint and a value past a limit.
func (*postgresEngine) permanent(err error) bool { return hasClass(err, "22", "23", "54") }

// unwritable knows the SQLSTATE classes for a lack of resources, such as disk space, and for a failure of the server's system.
func (*postgresEngine) unwritable(err error) bool {
	return hasClass(err, "53", "58") || hasCode(err, readOnlyTransaction)
}

// scrub leaves old rows to the server's vacuum.
func (*postgresEngine) scrub(context.Context) error { return nil }

func (e *postgresEngine) close() error {
	e.watching.Wait()
	defer time.AfterFunc(time.Second, func() { cut(e.sockets.all()) }).Stop()
	err := e.pool.Close()
	e.groups.Close()
	e.shared.Close()
	return err
}

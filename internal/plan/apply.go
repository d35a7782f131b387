package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"distributor/adf"
	"distributor/internal/pgdb"
	"distributor/migrations"
)

const (
	// refusedChange is the SQLSTATE with which define_class refuses a change.
	refusedChange    = "DS001"
	lockNotAvailable = "55P03"
	deadlock         = "40P01"
	lockAttempts     = 10
)

// Script returns the SQL that Apply runs in one transaction. It is the same
// whatever state the database is in, and can run any number of times.
func (p *Plan) Script() string {
	var script strings.Builder
	script.WriteString("SET LOCAL standard_conforming_strings = on;\nSET LOCAL client_min_messages = warning;\n")
	script.WriteString(migrations.Script())
	// Publishers queue behind a waiting ALTER TABLE, so it must not wait long.
	script.WriteString("SET LOCAL lock_timeout = '1s';\n")
	for _, application := range p.Instance.Applications {
		retention := "NULL"
		if application.Vacuum != nil {
			retention = interval(application.Vacuum.RetentionAge)
		}
		fmt.Fprintf(&script, "SELECT distributor.define_application(%s, %s, %s, %s);\n",
			literal(application.Name), literal(application.Schema), interval(application.QuantumDuration), retention)
	}
	for _, class := range p.Classes {
		fmt.Fprintf(&script, "SELECT distributor.define_class(%s, %s,\n    fields => %s,\n    digest => %t, routes => %s, expires => %t);\n",
			literal(class.Application.Name), literal(class.Name), literal(class.fieldsJSON()), class.Digest, literal(class.routesJSON()), class.ExpirationAge > 0)
	}
	script.WriteString("SELECT distributor.refresh_views();\nSELECT distributor.watch_commits();\n")
	return script.String()
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func interval(d time.Duration) string { return fmt.Sprintf("make_interval(secs => %f)", d.Seconds()) }

func (c *Class) fieldsJSON() string {
	fields := []map[string]string{}
	for _, column := range c.Stored {
		fields = append(fields, map[string]string{"name": column.Name, "type": column.SQLType})
	}
	text, _ := json.Marshal(fields) // Strings always marshal.
	return string(text)
}

func (c *Class) routesJSON() string {
	routes := []map[string]string{}
	for _, route := range c.Routes {
		routes = append(routes, map[string]string{"channel": route.Channel.Name, "protocol": route.ProtocolName, "destination": route.Channel.Destination})
	}
	text, _ := json.Marshal(routes)
	return string(text)
}

// Apply migrates the database, makes its class tables match the plan, and binds
// the plan to them. It does all of that or nothing.
func (p *Plan) Apply(ctx context.Context, db *pgdb.DB) error {
	for attempt := 1; ; attempt++ {
		err := pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, p.Script()); err != nil {
				return p.locate(err)
			}
			return p.bind(ctx, tx)
		})
		if state := pgdb.State(err); state != lockNotAvailable && state != deadlock {
			return err
		}
		if attempt == lockAttempts {
			return fmt.Errorf("nothing was changed, because an open transaction is using a table that has to be altered; end it and try again: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// locate gives a refused change the position of its class or field.
func (p *Plan) locate(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != refusedChange {
		if ok && refusal.Detail != "" {
			err = fmt.Errorf("%w: %s", err, refusal.Detail)
		}
		return fmt.Errorf("applying the definition: %w", err)
	}
	var at adf.Position
	for _, class := range p.Classes {
		if strings.EqualFold(class.String(), refusal.SchemaName+"."+refusal.TableName) {
			at = class.Position
			for _, column := range class.Stored {
				if column.Name == refusal.ColumnName {
					at = column.Position
				}
			}
		}
	}
	return adf.Problems{{Position: at, Message: refusal.Message}}
}

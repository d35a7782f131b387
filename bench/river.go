package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/smtp"
	"os"
	"text/template"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const riverWorkers = 2000

// Kind makes an order a River job.
func (order) Kind() string { return "order" }

type riverConfig struct {
	DatabaseURL string
	Protocol    protocol
	Destination string
	Connections int
	Cooldown    time.Duration
	Template    string
}

func (c riverConfig) tuned() *river.Config {
	return &river.Config{
		FetchCooldown: c.Cooldown,
		// The default of a second would leave the last jobs of a run waiting.
		FetchPollInterval: 100 * time.Millisecond,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

// riverSystem publishes to River.
type riverSystem struct {
	*trial
	client *river.Client[pgx.Tx]
}

func startRiver(t *trial) (system, error) {
	driver := riverpgxv5.New(t.db)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(t.ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	config := riverConfig{t.url, t.protocol, t.destination(), t.connections, cmp.Or(t.cooldown, 2*time.Millisecond), t.payload.template}
	cmd, err := roleCommand("river", config)
	if err != nil {
		return nil, err
	}
	worker, err := t.spawn(cmd)
	if err != nil {
		return nil, err
	}
	t.workers = []*process{worker}
	client, err := river.NewClient(driver, config.tuned())
	return riverSystem{t, client}, err
}

func (r riverSystem) insertMany(from, to int) error {
	jobs := make([]river.InsertManyParams, to-from)
	for i := range jobs {
		jobs[i].Args = r.payload.order(from + i)
	}
	_, err := r.client.InsertManyFast(r.ctx, jobs)
	return err
}

func (r riverSystem) insert(tx pgx.Tx, seq int) (err error) {
	if tx == nil {
		_, err = r.client.Insert(r.ctx, r.payload.order(seq), nil)
	} else {
		_, err = r.client.InsertTx(r.ctx, tx, r.payload.order(seq), nil)
	}
	return err
}

// The ordering keeps the plan on River's index, which starts with the state.
func (riverSystem) unfinishedSQL() string {
	return `SELECT (SELECT state FROM river_job WHERE state IN ('available', 'retryable', 'running', 'scheduled')
		ORDER BY state LIMIT 1) IS NOT NULL`
}

func (riverSystem) tallySQL() string {
	return `SELECT replace(state::text, 'completed', 'delivered'), count(*) FROM river_job GROUP BY 1`
}

// workRiver is the worker process.
func workRiver(ctx context.Context, c riverConfig) error {
	pool, err := pgxpool.New(ctx, c.DatabaseURL+"&pool_max_conns=16")
	if err != nil {
		return err
	}
	defer pool.Close()
	send := func(context.Context, order) error { return nil }
	switch c.Protocol {
	case webhook:
		send = riverWebhooks(c)
	case mail:
		send = riverMail(c)
	}
	config := c.tuned()
	config.Queues = map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: riverWorkers}}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[order]) error { return send(ctx, job.Args) }))
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	announceReady()
	<-client.Stopped()
	return nil
}

func riverWebhooks(c riverConfig) func(context.Context, order) error {
	client := &http.Client{Transport: &http.Transport{
		MaxConnsPerHost: c.Connections, MaxIdleConnsPerHost: c.Connections, DisableCompression: true,
	}}
	return func(ctx context.Context, o order) error {
		body, err := json.Marshal(o)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Destination, bytes.NewReader(body))
		if err != nil {
			return err
		}
		setWebhookHeaders(request.Header.Set, o.Seq, body)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode/100 == 2 {
			return err
		}
		return fmt.Errorf("the receiver answered %s", response.Status)
	}
}

func riverMail(c riverConfig) func(context.Context, order) error {
	body := template.Must(template.New("").Parse(c.Template))
	pool := make(chan *smtp.Client, c.Connections) // nil stands for one that is not dialled yet
	for range c.Connections {
		pool <- nil
	}
	return func(_ context.Context, o order) (err error) {
		var message bytes.Buffer
		writeMailHeader(&message, o)
		if err := body.Execute(&message, o); err != nil {
			return err
		}
		client := <-pool
		defer func() { pool <- client }()
		if client == nil {
			if client, err = smtp.Dial(c.Destination); err != nil {
				return err
			}
		}
		if err = transact(client, mailAddress(o.Seq), message.Bytes()); err != nil {
			_ = client.Close()
			client = nil
		}
		return err
	}
}

func transact(client *smtp.Client, to string, message []byte) error {
	if err := client.Mail(sender); err != nil {
		return err
	}
	if err := client.Rcpt(to); err != nil {
		return err
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	_, err = data.Write(message)
	return errors.Join(err, data.Close())
}

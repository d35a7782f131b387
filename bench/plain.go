package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"
)

// startPlain makes the class's table an ordinary one, with only its primary key, and starts no node.
func startPlain(t *trial) (system, error) {
	if err := t.writeDefinition(); err != nil {
		return nil, err
	}
	if _, err := t.command("apply", t.instanceFile()); err != nil {
		return nil, err
	}
	_, err := t.db.Exec(t.ctx, `DROP TRIGGER distributor_arrival ON bench.`+firstClass+`;
		ALTER TABLE bench.`+firstClass+` DROP IdempotencyKey CASCADE`)
	return newOurSystem(t), err
}

// measurePlain times the publishing alone, which nothing that keeps notifications in Postgres is spared.
func measurePlain(t *trial) ([]figure, error) {
	publish, err := t.publish(t)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := publish(); err != nil {
		return nil, err
	}
	rate := rateSince(start, t.size)
	var stored int
	if err := t.db.QueryRow(t.ctx, "SELECT count(DISTINCT Seq) FROM bench."+firstClass).Scan(&stored); err != nil || stored == t.size {
		return []figure{rate}, err
	}
	return nil, fmt.Errorf("the table has %d rows, not %d", stored, t.size)
}

// servePlain is the least that an endpoint could do: it publishes the order of each request.
func (t *trial) servePlain(listener net.Listener) {
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var o order
		err := json.NewDecoder(r.Body).Decode(&o)
		if err == nil {
			err = t.system.insert(nil, o.Seq)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	})}
	go func() { _ = server.Serve(listener) }() // If it fails, so do the requests.
	t.onClose(func() { _ = server.Close() })
}

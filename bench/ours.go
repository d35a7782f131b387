package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// ourSystem publishes to the class tables.
type ourSystem struct {
	*trial
	names     []string
	insertSQL string
}

func startOurs(t *trial) (system, error) { return newOurSystem(t), t.startNodes() }

func newOurSystem(t *trial) ourSystem {
	s := ourSystem{trial: t}
	for _, f := range t.payload.fields {
		s.names = append(s.names, strings.ToLower(f.name))
	}
	for _, c := range t.columns {
		s.names = append(s.names, strings.ToLower(c.name))
	}
	s.insertSQL = fmt.Sprintf("INSERT INTO bench.Class%d (%s) VALUES (%s)", t.classes, strings.Join(s.names, ", "), placeholders(1, len(s.names)))
	return s
}

func placeholders(first, last int) string {
	var list []string
	for i := first; i <= last; i++ {
		list = append(list, fmt.Sprint("$", i))
	}
	return strings.Join(list, ", ")
}

// startNodes replaces any running nodes with ones that run the trial's definition.
func (t *trial) startNodes(flags ...string) error {
	for _, node := range t.workers {
		node.stop()
	}
	t.workers = nil
	if err := t.writeDefinition(); err != nil {
		return err
	}
	for i := range t.nodes + 1 {
		args := slices.Concat([]string{"run", t.instanceFile(), "--database-url", t.url}, flags)
		if t.nodes > 0 {
			args = append(args, "--node", fmt.Sprint("node", i))
		}
		cmd := exec.Command(t.options.binary, args...)
		cmd.Env = append(os.Environ(), t.options.env...)
		node, err := t.spawn(cmd)
		if err != nil {
			return err
		}
		t.workers = append(t.workers, node)
	}
	return nil
}

// command runs a short distributor command and returns what it printed.
func (t *trial) command(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.ctx, t.options.binary, append(args, "--database-url", t.url)...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("distributor %s: %w: %s", args[0], err, stderr.Bytes())
	}
	return strings.TrimSpace(string(output)), nil
}

func (t *trial) appendRow(row []any, seq int) []any {
	for _, f := range t.payload.fields {
		row = append(row, f.value(seq))
	}
	for _, c := range t.columns {
		row = append(row, c.value(t, seq))
	}
	return row
}

func (s ourSystem) insertMany(from, to int) error {
	var row []any
	_, err := s.db.CopyFrom(s.ctx, pgx.Identifier{"bench", strings.ToLower(firstClass)}, s.names,
		pgx.CopyFromSlice(to-from, func(i int) ([]any, error) {
			row = s.appendRow(row[:0], from+i)
			return row, nil
		}))
	return err
}

func (s ourSystem) insert(tx pgx.Tx, seq int) error {
	execute := s.db.Exec
	if tx != nil {
		execute = tx.Exec
	}
	_, err := execute(s.ctx, s.insertSQL, s.appendRow(nil, seq)...)
	return err
}

func (ourSystem) unfinishedSQL() string {
	return "SELECT EXISTS (SELECT FROM distributor.arrivals) OR EXISTS (SELECT FROM distributor.queue)"
}

func (ourSystem) tallySQL() string {
	return "SELECT status::text, count(*) FROM distributor.notifications GROUP BY 1"
}

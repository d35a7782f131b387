package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// measureSoak has every writer commit single rows as fast as it can while a
// snapshot stays open, and compares what arrives in the first and last tenths.
//
// The writers do the same work for every row, so the processor time that they
// need for one tells how the machine's own speed changed meanwhile.
func measureSoak(t *trial) ([]figure, error) {
	snapshot, err := t.db.BeginTx(t.ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Rollback(context.Background()) }()
	if _, err := snapshot.Exec(t.ctx, "SELECT pg_current_xact_id()"); err != nil {
		return nil, err
	}
	var published atomic.Int64
	var load errgroup.Group
	start, tenth := time.Now(), time.Duration(t.size)*time.Second/10
	for range writers {
		load.Go(func() (err error) {
			for err == nil && time.Since(start) < 10*tenth {
				err = t.system.insert(nil, int(published.Add(1)-1))
			}
			return err
		})
	}
	var marks [11]soakMark
	for i := 0; i <= 10 && err == nil; i++ {
		if err = t.sleep(time.Until(start.Add(time.Duration(i) * tenth))); err == nil {
			marks[i], err = t.markSoak(published.Load())
		}
	}
	if err := errors.Join(err, load.Wait()); err != nil {
		return nil, err
	}
	n := int(published.Load())
	if err := t.finish(n); err != nil {
		return nil, err
	}
	firstCount, firstCost := marks[1].since(marks[0])
	lastCount, lastCost := marks[10].since(marks[9])
	return []figure{
		{rateFigure, float64(marks[10].arrived) / float64(t.size)},
		{soakFigure, 100 * lastCount / firstCount},
		{evenSoakFigure, 100 * lastCount / firstCount * lastCost / firstCost},
	}, t.verify(n, 0)
}

// A soakMark is the totals at one moment of a soak.
type soakMark struct {
	published  int64
	arrived    int
	writersCPU time.Duration
}

func (t *trial) markSoak(published int64) (soakMark, error) {
	arrived, err := t.receiver.await(0)
	used, cpuErr := cpuTime(os.Getpid())
	return soakMark{published, arrived, used}, errors.Join(err, cpuErr)
}

// since gives how many arrived after an earlier mark, and the writers' processor time for each row.
func (m soakMark) since(earlier soakMark) (count, cost float64) {
	return float64(m.arrived - earlier.arrived), float64(m.writersCPU-earlier.writersCPU) / float64(m.published-earlier.published)
}

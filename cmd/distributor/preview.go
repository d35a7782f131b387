package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"distributor/internal/deliver"
	"distributor/internal/preview"
	"distributor/internal/publish"
)

type previewCommand struct {
	ICF        string    `arg:"" name:"icf" help:"The instance configuration file."`
	Class      string    `arg:"" name:"App.Class" help:"The application and its class."`
	File       string    `arg:"" help:"CSV, JSON or JSON Lines, or - for standard input."`
	Parameters []string  `arg:"" optional:"" name:"name=value" sep:"none" help:"Values for the instance file's parameters."`
	Headers    bool      `help:"Print the protocol fields too."`
	Flags      fileFlags `embed:""`
}

func (c *previewCommand) Run(ctx context.Context, db *database) (err error) {
	// Parameters may also follow the instance file, as in the other commands.
	words := append([]string{c.Class, c.File}, c.Parameters...)
	if at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") }); at > 0 && at < len(words)-1 {
		c.Class, c.File, c.Parameters = words[at], words[at+1], slices.Concat(words[:at], words[at+2:])
	}
	compiled, err := (&definition{c.ICF, c.Parameters}).compile(true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, compiled.Close()) }()
	class, err := compiled.Class(c.Class)
	if err != nil {
		return err
	}
	options, err := c.Flags.options()
	if err != nil {
		return err
	}
	file, name, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	pool, err := db.connect(ctx)
	if err != nil {
		return err
	}

	drafts, err := preview.Drafts(ctx, pool, class, file, options)
	if _, refused := errors.AsType[*publish.InputError](err); refused {
		return fmt.Errorf("%s: %w", name, err)
	} else if err != nil {
		return err
	}
	return c.print(name, drafts)
}

// print writes the bodies as they are, each ending in a line break.
func (c *previewCommand) print(name string, drafts []deliver.Draft) error {
	out := bufio.NewWriter(os.Stdout)
	var problems []error
	for i, draft := range drafts {
		if draft.Problem != "" {
			problems = append(problems, fmt.Errorf("%s: row %d: %s", name, draft.IDs[0], printable(draft.Problem)))
			continue
		}
		var text strings.Builder
		if c.Headers {
			for _, recipient := range draft.Message.Recipients {
				if recipient.Address != "" {
					fmt.Fprintf(&text, "To: %s\n", printable(recipient.Address))
				}
			}
			for _, field := range draft.Message.Fields {
				if !utf8.ValidString(field.Value) || strings.HasPrefix(strings.ToLower(field.Name), "attachment:") {
					field.Value = fmt.Sprintf("(%d bytes)", len(field.Value))
				}
				fmt.Fprintf(&text, "%s: %s\n", field.Name, printable(field.Value))
			}
			text.WriteByte('\n')
		}
		text.Write(draft.Message.Body)
		if !strings.HasSuffix(text.String(), "\n") {
			text.WriteByte('\n')
		}
		if c.Headers && i < len(drafts)-1 {
			text.WriteByte('\n')
		}
		_, _ = out.WriteString(text.String()) // Flush reports any error.
	}
	return errors.Join(append(problems, out.Flush())...)
}

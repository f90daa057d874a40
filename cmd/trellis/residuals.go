package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/dataset"
)

func residualsCommand(s *settings) *cobra.Command {
	c := &cobra.Command{
		Use:   "residuals MODEL DATA",
		Short: "Give each number's pseudo-residual, to check a model",
		Long: "Residuals adds residual_<column> to each row: the normal quantile of the value's place in its forecast from the rows before.\n" +
			"Under a true model they are independent and standard normal. From a pipe it answers each row as it arrives.",
		Example: "  trellis residuals nile.json examples/nile.csv --digits 3",
	}
	return s.asks(c, func(q *query) error {
		stream := q.model.NewStream(q.reading.Threads)
		columns := q.model.ResidualColumns()
		if len(columns) == 0 {
			return fmt.Errorf("%w, with trellis filter --surprise", trellis.ErrNoResiduals)
		}
		for i, name := range columns {
			columns[i] = "residual_" + name
		}
		q.echoing(len(columns) + len(q.states))
		return q.writeTable(q.Header(), columns, func(emit emit) error {
			return q.follow(q.Chunks(q.ctx, q.selection), stream.Rows, func(chunk *dataset.Chunk) error {
				residuals, err := stream.Residuals(chunk.Batch)
				if err != nil {
					return err
				}
				return emit(dataset.Rows{Count: chunk.Batch.Steps(), Echo: chunk.Echo, Values: []dataset.Values{{Numbers: residuals}}})
			})
		})
	})
}

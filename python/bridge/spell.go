package main

import "github.com/trellis-hmm/trellis/series"

// spell takes booleans and times as Python prints them, and replies with them as the command reads them.
func spell(c *call) (any, error) {
	var texts []string
	if err := c.parse(&texts); err != nil {
		return nil, err
	}
	for i, text := range texts {
		texts[i], _ = series.Respell(text)
	}
	return texts, nil
}

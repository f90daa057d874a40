package covariate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// ridge lets a system of correlations be solved where some features follow from the others.
const ridge = 1e-9

// Offset gives the change in some regressions that does their likelihood least harm, when their
// intercepts must change by so much. It is one Newton step from the maximum, with the intercepts fixed.
// The curvature and the result run by regression and then feature, with the constant first.
func Offset(curvature mat.Symmetric, intercepts []float64) []float64 {
	size := curvature.SymmetricDim()
	features := size / len(intercepts)
	system, scales := correlations(curvature)
	// The rows of the intercepts become those of the identity, and what they bring goes to the right side.
	right := make([]float64, size)
	for row := range size {
		system.SetSym(row, row, 1+ridge)
		for r, change := range intercepts {
			right[row] -= curvature.At(row, r*features) * change * scales[row]
			if row != r*features {
				system.SetSym(row, r*features, 0)
			}
		}
	}
	changes := make([]float64, size)
	var factors mat.Cholesky
	if factors.Factorize(system) {
		_ = factors.SolveVecTo(mat.NewVecDense(size, changes), mat.NewVecDense(size, right)) // it only remarks on the condition
	}
	for row, scale := range scales {
		changes[row] *= scale
	}
	for r, change := range intercepts {
		changes[r*features] = change
	}
	return changes
}

// Leeway is the factor by which each of some regressions' levels at the centre can grow before the data
// refute it: three standard errors of its intercept. It is huge where the data have shown nothing.
func Leeway(curvature mat.Symmetric, regressions int) []float64 {
	const standardErrors = 3
	size := curvature.SymmetricDim()
	system, scales := correlations(curvature)
	for row := range size {
		system.SetSym(row, row, 1+ridge)
	}
	leeway := slices.Repeat([]float64{math.Inf(1)}, regressions)
	var factors mat.Cholesky
	if !factors.Factorize(system) {
		return leeway
	}
	var covariance mat.SymDense
	_ = factors.InverseTo(&covariance) // it only remarks on the condition
	for r := range leeway {
		at := r * size / regressions
		if scales[at] > 0 {
			leeway[r] = math.Exp(standardErrors * scales[at] * math.Sqrt(covariance.At(at, at)))
		}
	}
	return leeway
}

// Aliased counts the features that follow from the others, given the sums of their products over some rows.
func Aliased(products mat.Symmetric) (count int) {
	const rounding = 1e-11
	scaled, _ := correlations(products)
	var eigen mat.EigenSym
	if !eigen.Factorize(scaled, false) {
		return 0
	}
	for _, value := range eigen.Values(nil) {
		if value < rounding {
			count++
		}
	}
	return count
}

// correlations scales sums of products to a diagonal of ones, so that units do not matter. A feature that
// is always zero gets the scale 0.
func correlations(products mat.Symmetric) (*mat.SymDense, []float64) {
	size := products.SymmetricDim()
	scaled := mat.NewSymDense(size, nil)
	scales := make([]float64, size)
	for i := range size {
		if products.At(i, i) > 0 {
			scales[i] = 1 / math.Sqrt(products.At(i, i))
		}
		for j := range i + 1 {
			scaled.SetSym(i, j, products.At(i, j)*scales[i]*scales[j])
		}
	}
	return scaled, scales
}

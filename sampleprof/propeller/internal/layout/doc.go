// Package layout orders the nodes of weighted graphs so that what runs together lies together.
// It knows no machine and no file format.
//
// [Blocks] orders the basic blocks of a function by the extended-TSP score of Newell and Pupyrev,
// "Improved basic block reordering" (2020). [Functions] orders functions by the call-chain clustering
// of Ottoni and Maher, "Optimizing function placement for large-scale data-center applications" (2017).
//
// All arithmetic is in integers and every tie has a rule, so that all machines give one result.
package layout

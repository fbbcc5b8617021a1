// One of the two operands of a product.
// Always a constant, so that code for both operands is written once and costs nothing.
typedef enum { SIDE_A, SIDE_B } Side;
#define OF(side, NAME) ((side) == SIDE_A ? (A_##NAME) : (B_##NAME))

/* With Helium, a float layer takes one pixel at a time. */
#ifndef AP_LAYER_F32_TILE_H
#define AP_LAYER_F32_TILE_H
#endif

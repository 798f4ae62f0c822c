/* The files of page/, which the build turns into strings. */
#pragma once

extern const unsigned char asset_page_css[];
extern const unsigned char asset_page_js[];
extern const unsigned char asset_picture_css[];
extern const unsigned char asset_shades_css[];

#pragma once

#include "sys/json_object.h"

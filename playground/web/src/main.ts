// The engine downloads and compiles while the editor's larger bundle loads.
import "./engine/builds";

void import("./start");

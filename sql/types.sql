-- The names that scoring keeps as small numbers. They sort in this order.
CREATE TYPE domain_name AS ENUM('order', 'envelope', 'frequency');
CREATE TYPE family_name AS ENUM(
    'shaft', 'blade', 'gear', 'outer_race', 'inner_race', 'rolling_element', 'cage'
);
CREATE TYPE baseline_kind AS ENUM('reference', 'rolling');

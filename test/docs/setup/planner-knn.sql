\ir planner.sql
